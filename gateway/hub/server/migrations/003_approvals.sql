-- A gate's question who answers for one Linux user's runs, and the person who said so.
CREATE TABLE confirmations (
  gate         bigint NOT NULL REFERENCES gates,
  id           text NOT NULL,
  code         text NOT NULL,
  uid          bigint NOT NULL,
  linux_user   text NOT NULL,
  command      text NOT NULL,
  asked_at     timestamptz NOT NULL DEFAULT now(),
  person       text REFERENCES people,
  confirmed_at timestamptz,
  PRIMARY KEY (gate, id)
);
CREATE UNIQUE INDEX ON confirmations (code) WHERE person IS NULL;
CREATE INDEX ON confirmations (asked_at);

-- Requests for approval, as their gates last described them. The evidence is in the gates' logs.
CREATE TABLE approvals (
  id           text PRIMARY KEY,
  gate         bigint NOT NULL REFERENCES gates,
  run          text NOT NULL,
  decision     bigint NOT NULL,
  started_by   text NOT NULL,
  summary      text NOT NULL,                   -- JSON: what the inbox lists.
  particulars  text NOT NULL,                   -- JSON: what the request's own page adds.
  state        text NOT NULL DEFAULT 'waiting',
  is_over      boolean NOT NULL DEFAULT false,  -- Its gate has said so.
  requested_at timestamptz NOT NULL DEFAULT now(),
  expires_at   timestamptz NOT NULL,
  heard_at     timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON approvals (gate, run) WHERE NOT is_over;
CREATE INDEX ON approvals (requested_at);

CREATE TABLE approval_answers (
  request   text NOT NULL REFERENCES approvals ON DELETE CASCADE,
  person    text NOT NULL,
  approves  boolean NOT NULL,
  reason    text NOT NULL DEFAULT '',
  signature text,                               -- NULL if it was given at the gate.
  given_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
  PRIMARY KEY (request, person, approves)
);

-- A run that is killed says nothing, so a request also ends when its run has stopped asking about it.
CREATE VIEW approvals_now AS
  SELECT approvals.*, gates.name AS gate_name,
         CASE WHEN state IN ('waiting', 'approved')
                   AND (expires_at <= now() OR heard_at < now() - interval '1 minute' OR gates.revoked_at IS NOT NULL)
              THEN 'expired' ELSE state END AS state_now
  FROM approvals JOIN gates ON gates.id = approvals.gate;
