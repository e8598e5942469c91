-- One row.
CREATE TABLE hub (
  only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  signing_key text NOT NULL,
  witness_key text NOT NULL,
  url         text NOT NULL DEFAULT ''
);

CREATE TABLE gates (
  id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name        text NOT NULL,
  log_key     text NOT NULL UNIQUE,
  owner       text,                     -- Of a CI gate.
  enrolled_at timestamptz NOT NULL DEFAULT now(),
  last_seen   timestamptz NOT NULL DEFAULT now(),
  serial      bigint,                   -- Of the rule set that it last said it holds.
  left_at     timestamptz,              -- It logged out.
  revoked_at  timestamptz,
  revoked_by  text
) WITH (fillfactor = 70);               -- Room for updates of last_seen in place.

CREATE TABLE gate_tokens (
  digest     bytea PRIMARY KEY,
  name       text,
  owner      text,
  made_by    text NOT NULL,
  expires_at timestamptz NOT NULL,
  used_by    bigint REFERENCES gates
);
CREATE INDEX ON gate_tokens (used_by);

CREATE TABLE rule_sets (
  serial    bigint PRIMARY KEY,
  issued_at timestamptz NOT NULL,
  issuer    text NOT NULL,
  digest    text NOT NULL,              -- Of `signed`.
  signed    text NOT NULL,
  note      text NOT NULL,
  changes   text NOT NULL DEFAULT '{"changes": [], "undecided": []}',  -- As `postern diff --json` prints them.
  diff      text NOT NULL DEFAULT ''                                   -- As `postern diff` prints them.
);
