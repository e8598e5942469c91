-- A row stays when its person is removed, since evidence and `by` clauses go on naming them.
CREATE TABLE people (
  handle text PRIMARY KEY,
  role text NOT NULL CHECK (role IN ('administrator', 'approver', 'auditor')),
  joined_at timestamptz NOT NULL DEFAULT now(),
  removed_at timestamptz
);

CREATE TABLE person_keys (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  handle text NOT NULL REFERENCES people,
  key text NOT NULL UNIQUE,  -- The line that a rule set holds. One key must never count as two people.
  passkey_id bytea UNIQUE,   -- NULL for an SSH key.
  passkey_counter bigint NOT NULL DEFAULT 0,
  added_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON person_keys (handle);

-- Of an invitation's token and a session's, only the SHA-256 is kept.
CREATE TABLE invitations (
  handle text PRIMARY KEY,
  role text NOT NULL CHECK (role IN ('administrator', 'approver', 'auditor')),
  token_digest bytea NOT NULL UNIQUE,
  invited_by text REFERENCES people,  -- NULL for an operator's command.
  expires_at timestamptz NOT NULL
);

CREATE TABLE sessions (
  token_digest bytea PRIMARY KEY,
  key_id bigint NOT NULL REFERENCES person_keys ON DELETE CASCADE,
  started_at timestamptz NOT NULL DEFAULT now(),
  expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (key_id);

CREATE TABLE challenges (
  challenge bytea PRIMARY KEY,
  purpose text NOT NULL,
  expires_at timestamptz NOT NULL
);

CREATE TABLE attempts (
  name text NOT NULL,
  subject text NOT NULL,
  count bigint NOT NULL,
  expires_at timestamptz NOT NULL,
  PRIMARY KEY (name, subject)
);
