-- One schema for SQLite and PostgreSQL. Times are milliseconds since 1970; flags are 0 or 1.

CREATE TABLE api_keys (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    key_hash   TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    name       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    title      TEXT,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (owner, name)
);
CREATE INDEX sessions_by_recency ON sessions (owner, updated_at, name);

CREATE TABLE turns (
    id          TEXT PRIMARY KEY,
    session_id  TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    -- queued, running, completed or failed
    status      TEXT NOT NULL,
    token_hash  TEXT NOT NULL,
    -- The replica that runs the turn keeps moving this forward.
    lease_until BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    ended_at    BIGINT,
    -- These identify the conversation's visible text up to the user's message, and up to the answer.
    asked       TEXT,
    fingerprint TEXT,
    failure     TEXT,
    request     TEXT NOT NULL,
    UNIQUE (session_id, number)
);
CREATE UNIQUE INDEX turns_one_running ON turns (session_id) WHERE status = 'running';
CREATE INDEX turns_open ON turns (session_id, number) WHERE ended_at IS NULL;
CREATE INDEX turns_by_asked ON turns (asked, started_at) WHERE asked IS NOT NULL;
CREATE INDEX turns_by_fingerprint ON turns (fingerprint) WHERE fingerprint IS NOT NULL;

-- The journal. A step's key is its place in the turn, so writing it again changes nothing.
CREATE TABLE steps (
    turn_id     TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    key         TEXT NOT NULL,
    recorded_at BIGINT NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (turn_id, key)
);

-- A released sandbox keeps its row, without a session, so that it can never be bound again.
CREATE TABLE sandboxes (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    claim      TEXT NOT NULL,
    session_id TEXT UNIQUE REFERENCES sessions (id) ON DELETE SET NULL,
    bound_at   BIGINT NOT NULL
);
CREATE INDEX sandboxes_in_use ON sandboxes (agent) WHERE session_id IS NOT NULL;
