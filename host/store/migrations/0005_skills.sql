-- The frontmatter of each skill at that commit. NULL until it has been read.
ALTER TABLE identities ADD COLUMN skills TEXT;

-- What an agent's admins have approved, dismissed and added.
CREATE TABLE setups (
    agent    TEXT PRIMARY KEY,
    revision BIGINT NOT NULL,
    body     TEXT NOT NULL
);

-- A credential has an agent, and an owner unless it is for all the agent's users.
ALTER TABLE secrets ADD COLUMN agent TEXT NOT NULL DEFAULT '';
ALTER TABLE secrets ADD COLUMN owner TEXT NOT NULL DEFAULT '';
CREATE INDEX secrets_by_holder ON secrets (agent, owner);

CREATE TABLE credential_requests (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    owner      TEXT NOT NULL,
    need       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX credential_requests_by_owner ON credential_requests (owner);

-- An OAuth flow that has begun, by the hash of its state.
CREATE TABLE oauth_flows (
    hash       TEXT PRIMARY KEY,
    sealed     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
