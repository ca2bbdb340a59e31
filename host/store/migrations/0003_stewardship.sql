-- Work that one replica does at a time.
CREATE TABLE duties (
    name       TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,
    held_until BIGINT NOT NULL
);

-- A sandbox is parting while this is the number of its session's last turn: it is released once it has saved.
ALTER TABLE sandboxes ADD COLUMN parting_after BIGINT;
ALTER TABLE sandboxes ADD COLUMN parting_since BIGINT;
-- When it last tried to save, and failed.
ALTER TABLE sandboxes ADD COLUMN save_tried_at BIGINT;

CREATE INDEX sessions_by_agent ON sessions (agent);
