-- Format 1. A store holds this file's checksum, so a change goes into a new file.
-- Times are microseconds since 1970.

-- The record of one type of one member.
CREATE TABLE streams (
    id BIGINT NOT NULL PRIMARY KEY,
    member TEXT NOT NULL,
    resource TEXT NOT NULL,
    -- No earlier moment can be read.
    horizon BIGINT NOT NULL,
    -- The latest time in use. A writer advances it only from the value that it knows.
    head BIGINT NOT NULL,
    -- The member's resource version at the head.
    version BIGINT NOT NULL,
    -- The number of its last epoch, and how many versions that has.
    epoch BIGINT NOT NULL,
    epoch_versions BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    UNIQUE (resource, member)
);

-- The times during which no change was missed. Both ends belong to a span.
CREATE TABLE spans (
    stream BIGINT NOT NULL,
    since BIGINT NOT NULL,
    until BIGINT NOT NULL,
    -- Compressed JSON: the type's version, kind and columns.
    description BYTEA NOT NULL,
    -- Why it ended. Empty if it has not, or if nobody knows.
    cause BYTEA NOT NULL,
    PRIMARY KEY (stream, since)
);

-- No two versions of a stream have the same time. One that was found after a gap has a time inside the gap.
CREATE TABLE versions (
    stream BIGINT NOT NULL,
    time BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    -- 1 is a deletion, 2 a creation, 3 a change, and 4 a change of status or a heartbeat alone.
    action BIGINT NOT NULL,
    -- Spares reading the content after a gap. Another release may compute another.
    digest BIGINT NOT NULL,
    -- 0 for a deletion.
    base BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    -- The CRC-32 of its name, as a signed number.
    namespace BIGINT NOT NULL,
    -- NAMESPACE/NAME, or NAME.
    key BYTEA NOT NULL,
    -- Empty, or a JSON array: the field managers, and if it changed, the former health, the health and its reason.
    details TEXT NOT NULL,
    -- Compressed against the base. Empty if it is the base.
    content BYTEA NOT NULL,
    PRIMARY KEY (stream, time)
);
CREATE INDEX versions_by_key ON versions (stream, epoch, key, time, action);
CREATE INDEX versions_by_namespace ON versions (stream, namespace, time);
CREATE INDEX versions_by_base ON versions (stream, base);

-- A moment is read from one epoch alone: from its versions, and from the objects that were carried into it. So the cost
-- of a list does not grow with the record. An epoch has the versions after `since`. The first has the number 0, and no row.
CREATE TABLE epochs (
    stream BIGINT NOT NULL,
    since BIGINT NOT NULL,
    number BIGINT NOT NULL,
    PRIMARY KEY (stream, since)
);

-- The objects that existed when an epoch began, each with the time of its version.
CREATE TABLE carried (
    stream BIGINT NOT NULL,
    epoch BIGINT NOT NULL,
    time BIGINT NOT NULL,
    key BYTEA NOT NULL,
    PRIMARY KEY (stream, epoch, key)
);

-- Whole versions, against which the later ones of their family are compressed. The id is the version's time.
CREATE TABLE bases (
    stream BIGINT NOT NULL,
    id BIGINT NOT NULL,
    family BIGINT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (stream, id)
);
CREATE INDEX bases_by_family ON bases (stream, family, id);

-- What each member served when it last answered.
CREATE TABLE discovery (
    member TEXT NOT NULL PRIMARY KEY,
    saved BIGINT NOT NULL,
    -- Compressed JSON.
    groups BYTEA NOT NULL
);

-- `retention`, in seconds, and `size`, in bytes, as they were last given.
CREATE TABLE limits (
    name TEXT NOT NULL PRIMARY KEY,
    amount BIGINT NOT NULL
);
