#!/usr/bin/env bash
# Usage: try_hub.sh POSTERN [PORT]
# Runs Debian's PostgreSQL and a hub on this machine until Ctrl-C. Nothing is kept.
set -euo pipefail

postern=$(realpath "$1")
readonly postern port=${2:-8400} programs=/usr/lib/postgresql/15/bin
folder=$(mktemp -d /var/tmp/postern-hub.XXXXXX)
cd "$folder"

as_owner=()
if ((EUID == 0)); then # PostgreSQL refuses to run as root.
  chown postgres: .
  as_owner=(setpriv --reuid postgres --regid postgres --clear-groups)
fi

hub=
clean_up() {
  [[ -z $hub ]] || { kill "$hub" 2>/dev/null && wait "$hub"; } || true
  [[ ! -f data/postmaster.pid ]] || "${as_owner[@]}" $programs/pg_ctl stop -s -D data -m immediate
  rm -rf "$folder"
}
trap clean_up EXIT
trap 'exit 0' INT TERM

"${as_owner[@]}" $programs/initdb -D data -U postern -A trust -E UTF8 --locale=C --no-sync >/dev/null
"${as_owner[@]}" $programs/pg_ctl start -s -w -D data -l log -o "-k $folder -h ''"
export POSTERN_HUB_DATABASE="postgresql:///postgres?host=$folder&user=postern"

mkfifo started
"$postern" hub serve --listen "127.0.0.1:$port" >started &
hub=$!
url=$(sed -n '/^url /{s///p;q}' started)
[[ -n $url ]] || exit 1

echo "The hub is at $url. Open the first administrator's invitation:"
"$postern" hub invite admin --role administrator
cat <<END

To try a gate, in another terminal:
  export POSTERN_HUB_DATABASE='$POSTERN_HUB_DATABASE' POSTERN_HOME=$folder/gate
  $postern hub token | $postern login $url
  $postern hub publish FILE

Ctrl-C ends the hub, and removes all of it.
END
wait "$hub"
