// The notation is described in docs/shell-programs.md.
#include "policy/shell/programs/table.h"

#include <array>

#include "policy/shell/programs/handlers.h"

namespace postern::policy::shell::programs {
namespace {

#define DESTINATION_OPTIONS "-t,--target-directory=text -T,--no-target-directory -S,--suffix=text -b --backup=?text "

constexpr auto table = std::to_array<Program>({
    // These open nothing that their arguments name, or only look at it.
    {"echo printf test [ true false : type kill wait sleep pwd umask ulimit hash help jobs fg bg disown times shopt"},
    {"ls dir vdir stat df readlink realpath basename dirname pathchk which whereis namei lsattr getfacl sync"},
    {"seq yes expr factor tr numfmt printenv id whoami groups logname uname arch nproc hostname tty uptime"},
    {"ps pgrep pkill killall pidof free top clear tput locale getconf getent cal"},
    {"du", "* --files0-from,-X,--exclude-from=read --exclude=text", "text..."},
    {"tree", "* -o=write -L,-P,-I=text", "text..."},
    {"date", "* -f,--file=read -d,--date,-r,--reference,-s,--set=text -I=?text", "text..."},

    // Readers.
    {"cat rev sum zcat bzcat xzcat zstdcat lzcat zless zmore ldd zipinfo", "*", "read..."},
    {"tac", "* -s,--separator=text", "read..."},
    {"head", "* -n,--lines,-c,--bytes=text", "read..."},
    {"tail", "* -n,--lines,-c,--bytes,-s,--sleep-interval,--pid,--max-unchanged-stats=text", "read..."},
    {"wc", "* --files0-from=names", "read..."},
    {"nl", "* -b,-d,-f,-h,-i,-l,-n,-s,-v,-w=text", "read..."},
    {"cut", "* -b,--bytes,-c,--characters,-d,--delimiter,-f,--fields,--output-delimiter=text", "read..."},
    {"paste", "* -d,--delimiters=text", "read..."},
    {"join", "* -a,-e,-j,-o,-t,-v,-1,-2=text", "read..."},
    {"comm tsort", "* --output-delimiter=text", "read..."},
    {"fold fmt base64 base32 basenc", "* -w,--width,--wrap=text", "read..."},
    {"expand unexpand", "* -t,--tabs=text", "read..."},
    {"pr", "* -h,--header,-l,-w,-W,-o,-N,-D=text", "read..."},
    {"column", "* -s,--separator,-o,--output-separator,-c,-N=text", "read..."},
    {"od", "* -A,-j,-N,-S,-t,--format=text", "read..."},
    {"hexdump hd", "* -e,-n,-s=text -f=read", "read..."},
    {"xxd", ":words * -c,-cols,-g,-l,-len,-s,-seek,-o,-n=text", "read write"},
    {"strings", "* @=names -n,--bytes,-t,--radix,-e,--encoding=text", "read..."},
    {"nm objdump readelf size", "* @=names --section,--format=text", "read..."},
    {"file", "* -f,--files-from=names -m,--magic-file=read -e,-F,-P=text", "read..."},
    {"md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum cksum shasum",
     "* -c,--check -a,--algorithm,-l,--length=text", "?-c names... | read..."},
    {"cmp", "* -i,--ignore-initial,-n,--bytes=text", "read read text..."},
    {"diff3", "* -L,--label=text --diff-program=script", "read..."},
    {"sdiff", "* -o,--output=write -w,-I=text --diff-program=script", "read..."},
    {"diff colordiff",
     "* -r,--recursive -x,--exclude=text -X,--exclude-from=read --from-file,--to-file=tree --no-dereference "
     "-C,-U,-W,-F,-I,-D,-S,-L,--label,--width,--ignore-matching-lines=text",
     "own...", run_diff},
    {"less more most", "* -o,-O,--log-file=write -k,-T=read -p,-P,-x,-b,-h,-j,-y,-z=text", "read..."},
    {"bat batcat", "* -l,--language,-r,--line-range,-H,--style,--theme,--paging=text --pager=script", "read..."},
    {"shellcheck", "* -e,--exclude,-f,--format,-s,--shell,-S,--severity,-o,-i,-P=text --rcfile=read", "read..."},

    // Filters with an output file.
    {"sort",
     "* -o,--output=write -k,--key,-t,--field-separator,-S,--buffer-size,--parallel,--sort,--batch-size=text "
     "-T,--temporary-directory=any --files0-from=names --random-source=read --compress-program=script",
     "read..."},
    {"uniq", "* -f,--skip-fields,-s,--skip-chars,-w,--check-chars=text", "read write"},
    {"shuf", "* -o,--output=write -e,--echo -n,--head-count,-i,--input-range=text --random-source=read",
     "?-e text... | read"},
    {"iconv", "* -o,--output=write -f,--from-code,-t,--to-code=text", "read..."},
    {"split", "* -a,-b,--bytes,-C,-l,--lines,-n,--number,-t,--additional-suffix=text --filter=script", "read prefix"},
    {"csplit", "* -f,--prefix=prefix -b,-n=text", "read text..."},
    {"dd", ":keys * if=read of=write bs,ibs,obs,count,skip,seek,conv,status,iflag,oflag=text", "code..."},
    {"tee sponge", "*", "write..."},
    {"dos2unix unix2dos", "*", "edit..."},

    // Files and folders.
    {"touch", "* -d,--date,-r,--reference,-t,--time=text -h,--no-dereference", "?-h remove... | write..."},
    {"truncate", "* -s,--size,-r,--reference=text", "write..."},
    {"fallocate", "* -l,--length,-o,--offset=text", "write..."},
    {"shred", "* -n,--iterations,-s,--size=text --random-source=read", "write..."},
    {"rm", "* -r,-R,--recursive", "?-r wipe... | remove..."},
    {"rmdir unlink", "*", "remove..."},
    {"mkdir", "* -m,--mode=text", "own...", run_mkdir},
    {"mkfifo", "* -m,--mode=text", "remove..."},
    {"mktemp", "* -p=any --suffix=text", "any"},
    {"chmod", "* -R,--recursive --reference=text -r,-w,-x,-X,-s,-t",
     "?-R ?--reference,-w retouch... | ?-R text retouch... | ?--reference,-w write... | text write..."},
    {"chown chgrp", "* -R,--recursive --reference=text --from=text -h,--no-dereference",
     "?-R ?--reference retouch... | ?-R text retouch... | ?--reference write... | ?-h text remove... | text write..."},
    {"cp",
     "* " DESTINATION_OPTIONS "-r,-R,--recursive -a,--archive -L,--dereference -H -P,-d,--no-dereference "
     "-s,--symbolic-link -l,--link --parents --remove-destination --no-preserve,--sparse=text",
     "own...", run_cp},
    {"install",
     "* " DESTINATION_OPTIONS "-d,--directory -m,--mode,-o,--owner,-g,--group=text --strip --strip-program=script",
     "?-d folder... | own...", run_cp},
    {"mv", "* " DESTINATION_OPTIONS, "own...", run_mv},
    {"ln link", "* " DESTINATION_OPTIONS "-s,--symbolic -r,--relative -n,--no-dereference", "own...", run_ln},
    {"patch",
     "* -i,--input=read -o,--output=write -r,--reject-file=write -d,--directory=chdir --dry-run -b,--backup "
     "-p,--strip,-F,--fuzz,-D,-V,-g=text -B,-Y,-z=any",
     "own read", run_patch},
    {"find", ":raw", "own...", run_find},
    {"rsync",
     "-r,--recursive -a,--archive -n,--dry-run,--list-only -R,--relative -L,--copy-links,-k,--copy-dirlinks,"
     "--copy-unsafe-links --delete,--del,--delete-before,--delete-during,--delete-delay,--delete-after "
     "--delete-excluded --remove-source-files --exclude=text --include=text -f,--filter=text --exclude-from=read "
     "--include-from=read --files-from=names --password-file=read --log-file=write -e,--rsh=script "
     "--chmod,--chown,--timeout,--port,--bwlimit,--max-size,--min-size,--info=text "
     "-v,-z,-h,-P,-p,-t,-l,-o,-g,-D,-u,-c,-q,-i,-H,-A,-X,-x,-S,-W,-m,--verbose,--compress,--progress,--partial,--stats,"
     "--checksum,--update,--quiet",
     "own...", run_rsync},
    {"scp", "* -r,--recursive -i,-F=read -P,-c,-l,-J=text -o=any -S=script", "own...", run_rsync},

    // Searching.
    {"grep egrep fgrep rgrep zgrep",
     "* -e,--regexp=text -f,--file=read -r,--recursive -R,--dereference-recursive -d,--directories=text "
     "--include=text --exclude=text --exclude-dir=text --exclude-from=read --binary --color,--colour=?text "
     "-A,-B,-C,-D,-m,--after-context,--before-context,--context,--max-count,--label,--binary-files,--devices,"
     "--group-separator=text",
     "?-e,-f own... | text own...", run_grep},
    {"rg",
     "* -e,--regexp=text -f,--file=read -g,--glob=text --iglob=text --glob-case-insensitive -.,--hidden "
     "-u,--unrestricted -L,--follow --files,--type-list -V,--version,-h,--help -t,--type=text --type-add=text "
     "-d,--max-depth,--maxdepth=text --ignore-file=read --pre=script --ignore "
     "-A,-B,-C,-E,-M,-T,-j,-m,-r,--after-context,--before-context,--context,--color,--colors,--encoding,--engine,"
     "--max-columns,--max-count,--max-filesize,--replace,--sort,--sortr,--threads,--type-not,--pre-glob=text",
     "?-e,-f,--files own... | text own...", run_rg},
    {"ag",
     "* --hidden,-u,--unrestricted -f,--follow --ignore,--ignore-dir=text -g=text --version -G,-m,--depth=text "
     "-p,--path-to-ignore=read --pager=script",
     "text own...", run_rg},

    // Archives.
    {"tar gtar bsdtar",
     ":bundled * -c,--create -r,-u,--append,--update -x,--extract,--get -t,--list -d,--diff,--compare --delete "
     "-A,--catenate,--concatenate -f,--file=text -C,--directory=text -T,--files-from=read --exclude=text --exclude-vcs "
     "-X,--exclude-from=read -h,--dereference -O,--to-stdout --remove-files --no-recursion --recursion --anchored "
     "--wildcards --no-wildcards,--no-wildcards-match-slash --transform,--xform=text --strip-components=text "
     "--add-file=own --to-command=script -I,--use-compress-program,-F,--info-script,--rsh-command=script "
     "--checkpoint=?text --checkpoint-action=code -g,--listed-incremental=edit --index-file=write "
     "-b,-H,-K,-L,-N,-V,--format,--owner,--group,--mode,--mtime,--sort,--newer,--label,--warning=text",
     "own...", run_tar},
    {"zip",
     "* -r,--recurse-paths -R,--recurse-patterns -x,--exclude=text... -i,--include=text... -y,--symlinks -m,--move "
     "-d,--delete -@ -O,--output-file=write -TT,--unzip-command=script -b,-n,-t,-tt,-P,-Z,-s=text",
     "own...", run_zip},
    {"unzip", "* -d=text -x=text... -P=text -l,-p,-c,-t,-v,-z,-Z -j -C", "read own...", run_unzip},
    {"gzip gunzip pigz unpigz bzip2 bunzip2 xz unxz lzma unlzma zstd unzstd brotli",
     "* -d,--decompress,--uncompress -c,--stdout,--to-stdout -t,--test -l,--list -k,--keep -r,--recursive --rm "
     "-S,--suffix=text -o=write -D=read -T,--threads=text --files,--files0=?names",
     "own...", run_compressor},

    // Languages.
    {"sed gsed", "* -e,--expression=sed -f,--file=read -i,--in-place=?text -l,--line-length=text --follow-symlinks",
     "?-e,-f own... | sed own...", run_sed},
    {"awk gawk mawk nawk",
     ":ordered -F,--field-separator,-W=text -v,--assign=text -f,--file,-E,--exec=read -e,--source=text "
     "-i,--include=read",
     "own...", run_awk},
    {"jq gojq jaq",
     "* -f,--from-file --arg,--argjson=text+text --slurpfile,--rawfile,--argfile=text+read --args,--jsonargs "
     "--indent=text -L=any --slurp,--raw-output,--raw-input",
     "?-f read... | ?--args text any... | text read..."},
    {"yq", "* -i,--inplace,--in-place -o,-p,-I,--output-format,--input-format,--indent=text --from-file=read",
     "?1 any | ?-i ?2 any edit | ?-i any any edit... | ?2 any read | any any read..."},
    {"python pypy", ":ordered :versioned -c,-m=code -W,-X=any -u,-B,-E,-I,-O,-S,-s,-q,-v,-V",
     "?-c any... | read any...", run_interpreter},
    {"node nodejs", ":ordered -e,--eval,-p,--print,-pe=code -r,--require,--import,--env-file=read",
     "?-e any... | read any...", run_interpreter},
    {"perl ruby", ":ordered :versioned -e,-E=code -i=?text -n,-p,-a -l,-w,-c -I,-r=any -M,-m,-F=?any",
     "?-e ?-i edit... | ?-e ?-n read... | ?-e any... | ?-i read edit... | read any...", run_interpreter},
    {"php", ":ordered :versioned -r,-B,-R,-E=code -f,-c=read -d=any -l", "?-r,-f any... | read any...",
     run_interpreter},
    {"lua luajit Rscript", ":ordered :versioned -e=code", "read any...", run_interpreter},
    {"sqlite3", ":words :obeys -init=read -cmd=code -readonly -json,-csv,-header,-column,-batch",
     "?-readonly read code... | edit code..."},

    // Editors.
    {"vi vim nvim view ex", ":obeys -c,--cmd=code -S,-s,-u=read -w,-W=write -R,-M -e,-n,-N,-o,-O,-p,-d",
     "?-R read... | edit..."},
    {"nano pico ed emacs sudoedit", ":obeys --eval=code -s", "edit..."},

    // Building.
    {"cc c++ gcc g++ clang clang++ as ld",
     ":words :versioned * @=names -o,-MF=write -include,-imacros,-T=read "
     "-I,-L,-l,-D,-U,-x,-isystem,-iquote,-MT,-MQ,-std,-target=text "
     "-Xlinker,-Xclang,-B=any -wrapper=code",
     "read..."},
    {"rustc", "* -o=write --out-dir=fill --edition,--crate-type,--crate-name,--cfg,--target,-C,-L,-l=text", "read"},
    {"javac", ":words * @=names -d=fill -cp,-classpath,-sourcepath,-source,-target,--release,-encoding=text",
     "read..."},
    {"strip", "* -o=write -R,-K,-N=text", "?-o read... | edit..."},
    {"objcopy", "-O,-I,-j,-R=text", "?1 edit | read write"},
    {"clang-format", ":words :versioned * -i -style,--style=text", "?-i edit... | read..."},
    {"make gmake", "* -C,--directory=chdir -f,--file,--makefile=read -E,--eval=code -j,-l,--jobs=?text -I,-o,-W=text",
     "any..."},

    // The network, and keys.
    {"curl",
     "-o,--output=text --output-dir=text -O,--remote-name,--remote-name-all -J,--remote-header-name --url=url "
     "-T,--upload-file=read -d,--data,--data-binary,--data-ascii,--data-urlencode,--json,-F,--form,-H,--header,"
     "-w,--write-out=data -K,--config=names -b,--cookie=text -c,--cookie-jar,-D,--dump-header,--trace,--trace-ascii,"
     "--stderr=write --netrc -E,--cert,--key,--cacert,--netrc-file=read --head "
     "-X,--request,-u,--user,-A,--user-agent,-e,--referer,-m,--max-time,--connect-timeout,--retry,-x,--proxy,"
     "--data-raw,--form-string,-r,-C=text -s,-S,-L,-f,-k,-i,-I,-v,-G,-N,-g,--silent,--show-error,--location,--fail",
     "url...", run_curl},
    {"wget",
     "-O,--output-document=write -o,-a,--output-file,--append-output,--save-cookies=write -i,--input-file=read "
     "--post-file,--body-file,--load-cookies,--config,--certificate,--private-key,--ca-certificate=read --spider "
     "-P,--directory-prefix=text -r,--recursive,-m,--mirror,-p,-x,--content-disposition -q,-c,-v,-N,-nv,-nc,--quiet "
     "--header,--post-data,-U,--user-agent,-t,--tries,-T,--timeout=text",
     "own...", run_wget},
    {"gh",
     "* -t,--title,-b,--body,-m,--message,--notes,-q,--jq,--json,--search,--raw-field=text "
     "-f,-F,--field,--body-file,--notes-file,--input=any",
     "any..."},
    {"ssh", ":ordered * -i,-F=read -E=write -o=any -p,-l,-J,-L,-R,-D,-W,-b,-c,-e,-m,-O,-S=text", "text any..."},
    {"ssh-keygen", "* -f=edit -t,-b,-C,-N,-P,-E,-m=text", "any..."},
    {"openssl", ":raw", "subcommand"},
    {"openssl/enc openssl/base64 openssl/rand openssl/req openssl/x509 openssl/rsa openssl/ec openssl/pkey "
     "openssl/pkcs8 openssl/pkcs12 openssl/genrsa openssl/genpkey openssl/ecparam openssl/pkeyutl openssl/s_client",
     ":words -in,-key,-inkey,-signkey,-CA,-CAkey,-CAfile,-cert,-certfile,-config,-extfile,-kfile,-sigfile=read "
     "-out,-keyout=write -pass,-passin,-passout=source -subj,-days,-k,-connect,-algorithm,-newkey=text",
     "any..."},
    {"openssl/dgst openssl/md5 openssl/sha1 openssl/sha256 openssl/sha512 openssl/verify",
     ":words * -out=write -sign,-verify,-prverify,-signature,-CAfile,-untrusted=read -hmac=text -passin=source",
     "read..."},

    // Wrappers.
    {"sh bash dash zsh ksh ash mksh", ":ordered * -c -s -o=text -O=text --rcfile,--init-file=read", "own...",
     run_shell},
    {"env",
     ":ordered * -i,--ignore-environment -u,--unset=text -C,--chdir=chdir -S,--split-string=text -a,--argv0=text",
     "own...", run_env},
    {"sudo doas",
     ":ordered * -D,--chdir=chdir -e,--edit -l,--list -s,--shell -i,--login -R,--chroot=any "
     "-u,--user,-g,--group,-C,-h,--host,-p,--prompt,-r,--role,-t,--type,-T,-U,--other-user,--close-from,"
     "--command-timeout=text",
     "?-e edit... | ?-l text... | own...", run_sudo},
    {"runuser", "* -c,--command,--session-command=script -u,--user=text -s,--shell,-g,-G,-w=text",
     "?-u command | any...", run_sudo},
    {"su", "* -c,--command,--session-command=script -s,--shell,-g,-G,-w=text", "any...", run_sudo},
    {"nohup setsid eatmydata busybox toybox unbuffer chronic ccache", ":ordered *", "command"},
    {"timeout", ":ordered * -k,--kill-after,-s,--signal=text", "text command"},
    {"nice", ":ordered * -n,--adjustment=text", "command"},
    {"ionice", ":ordered * -c,--class,-n,--classdata=text -p,--pid,-P,-u", "?-p text... | command"},
    {"stdbuf", ":ordered * -i,--input,-o,--output,-e,--error=text", "command"},
    {"time", ":ordered * -o,--output=write -f,--format=text", "command"},
    {"chrt taskset", ":ordered * -p,--pid -T,-P,-D,--sched-runtime,--sched-period,--sched-deadline=text",
     "?-p text... | text command"},
    {"flock", ":ordered * -w,--timeout,--wait,-E,--conflict-exit-code=text", "?1 text | write own...", run_flock},
    {"watch", ":ordered * -n,--interval,-q,--equexit=text -d=?text -x,--exec", "?-x command | own...", run_joined},
    {"strace ltrace",
     ":ordered * -o,--output=write -e,-p,-s,-u,-E,-a,-b,-I,-O,-P,-S,-U,-X,--trace,--attach,--user,--env=text",
     "command"},
    {"prlimit", ":ordered * -p,--pid,-o,--output=text", "command"},
    {"setarch", ":ordered *", "text command"},
    {"setpriv", ":ordered * --reuid,--regid,--ruid,--rgid,--euid,--egid,--groups,--inh-caps,--bounding-set=text",
     "command"},
    {"unshare", ":ordered * -w,--wd=chdir -R,--root=any -S,-G,--setuid,--setgid,--propagation,--map-user=text",
     "command"},
    {"chroot", ":ordered * --userspec,--groups=text", "chdir command"},
    {"pkexec", ":ordered * -u,--user=text", "command"},
    {"fakeroot", ":ordered * -i=read -s=write -l,--lib,-f,--faked,-b=any", "command"},
    {"xvfb-run", ":ordered * -e,--error-file,-f,--auth-file=write -n,-p,-s,-w,--server-args,--server-num=text",
     "command"},
    {"script",
     "* -c,--command=script -O,--log-out,-I,--log-in,-B,--log-io,-T,--log-timing=write -E,-m,-o=text -t=?write",
     "write"},
    {"uv poetry pipenv pdm bundle", ":ordered * -C,--directory=chdir --project=any", "subcommand"},
    {"uv/run poetry/run pipenv/run pdm/run bundle/exec npx",
     ":ordered * --directory=chdir --env-file,--with-requirements=read -c,--call=script "
     "--with,-p,--python,--package,--project,--group,--extra,--index=any",
     "command"},
    {"valgrind", ":ordered * --log-file=write", "command"},
    {"xargs",
     ":ordered * -a,--arg-file=read -0,--null -d,--delimiter=text -I=text -i,--replace=?text -n,--max-args=text "
     "-E=text -e,--eof=?text -L=text -l,--max-lines=?text -P,--max-procs,-s,--max-chars,--process-slot-var=text",
     "own...", run_xargs},
});

}  // namespace

std::span<const Program> program_table() { return table; }

}  // namespace postern::policy::shell::programs
