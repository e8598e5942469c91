-- A log is known by its name, not by its gate, so that enrolling again cannot get a second history cosigned.
CREATE TABLE logs (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  origin text NOT NULL UNIQUE,
  gate_id bigint NOT NULL REFERENCES gates,
  key text NOT NULL,
  handovers text NOT NULL DEFAULT '',
  size bigint NOT NULL DEFAULT 0,
  peaks bytea NOT NULL DEFAULT '',
  bytes bigint NOT NULL DEFAULT 0,  -- Of the records, with their line feeds.
  gaps text NOT NULL DEFAULT '',
  missing bigint NOT NULL DEFAULT 0,
  unexplained bigint NOT NULL DEFAULT 0,
  uploaded_at timestamptz,
  -- The log as it was when the hub last had all that a checkpoint covers. This is what an export holds.
  checkpoint text,
  cosigned_size bigint NOT NULL DEFAULT 0,
  cosigned_bytes bigint NOT NULL DEFAULT 0,
  cosigned_handovers text NOT NULL DEFAULT ''
) WITH (fillfactor = 50);
CREATE INDEX ON logs (gate_id);

-- Rows are added only under the lock on their log's row, from its `size` on, so none is there twice. A foreign key
-- would cost a query for each.
CREATE TABLE records (
  log_id bigint NOT NULL,
  seq bigint NOT NULL,
  time timestamptz NOT NULL,  -- The record's own, or that of its arrival if that is earlier.
  run text COLLATE "C" NOT NULL,
  type text COLLATE "C" NOT NULL,
  verdict text COLLATE "C",
  host text COLLATE "C",
  person text COLLATE "C",
  record text NOT NULL
) PARTITION BY RANGE (time);
CREATE INDEX ON records (log_id, seq);
CREATE INDEX ON records (time);
CREATE INDEX ON records (run);
CREATE INDEX ON records (host, time) WHERE host IS NOT NULL;
CREATE INDEX ON records (time) WHERE verdict <> 'allow';
CREATE INDEX ON records (person) WHERE person IS NOT NULL;

CREATE TABLE evidence_settings (
  one boolean PRIMARY KEY DEFAULT true CHECK (one),
  partitioned_until timestamptz NOT NULL,
  silent_after_seconds bigint NOT NULL DEFAULT 86400
);
INSERT INTO evidence_settings (partitioned_until) VALUES (date_trunc('month', now(), 'UTC'));
CREATE TABLE records_earlier PARTITION OF records FOR VALUES FROM (MINVALUE) TO (date_trunc('month', now(), 'UTC'));

-- Attaching a table stops no reader or writer of the others, as CREATE TABLE ... PARTITION OF would.
CREATE FUNCTION partition_records_past(moment timestamptz) RETURNS void LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
  month timestamptz;
  name text;
BEGIN
  SELECT partitioned_until INTO month FROM evidence_settings FOR UPDATE;
  WHILE month <= moment LOOP
    name := 'records_' || to_char(month, 'YYYY_MM');
    EXECUTE format('CREATE TABLE %I (LIKE records)', name);
    EXECUTE format('ALTER TABLE records ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                   name, month, month + interval '1 month');
    month := month + interval '1 month';
    UPDATE evidence_settings SET partitioned_until = month;
  END LOOP;
END $$;

-- Each gate fills its own pieces, so none can spoil another's. The first whole copy serves all.
CREATE TABLE policy_pieces (
  digest text NOT NULL,
  gate_id bigint NOT NULL REFERENCES gates,
  number integer NOT NULL,
  bytes bytea NOT NULL,
  PRIMARY KEY (digest, gate_id, number)
);

CREATE TABLE policies (
  digest text PRIMARY KEY,
  gate_id bigint NOT NULL REFERENCES gates,
  bytes bigint NOT NULL
);

CREATE TABLE log_policies (
  log_id bigint REFERENCES logs,
  digest text REFERENCES policies,
  PRIMARY KEY (log_id, digest)
);

CREATE TABLE alarms (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  gate_id bigint NOT NULL REFERENCES gates,
  kind text NOT NULL,
  detail text NOT NULL,
  checkpoint text,  -- The one that the gate signed and the hub refused.
  raised_at timestamptz NOT NULL DEFAULT now(),
  closed_at timestamptz,
  closed_by text
);
CREATE UNIQUE INDEX ON alarms (kind, gate_id) WHERE closed_at IS NULL;
CREATE INDEX ON alarms (gate_id, raised_at);

CREATE VIEW gates_heard AS
SELECT gates.id, left_at IS NULL AND revoked_at IS NULL AS is_enrolled, greatest(last_seen, max(uploaded_at)) AS heard_at
FROM gates LEFT JOIN logs ON logs.gate_id = gates.id
GROUP BY gates.id;
