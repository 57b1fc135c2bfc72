-- Times are seconds since 1970 UTC. Boxes are JSON [left, top, right, bottom], as shares.
-- This is the only statement of the layout: migration.py brings older formats to it.

CREATE TABLE hub (
    id TEXT NOT NULL,                          -- tells one store's event cursors from another's
    model TEXT NOT NULL DEFAULT '',            -- the model that the stored vectors belong to
    last_seq INTEGER NOT NULL DEFAULT 0,
    last_track INTEGER NOT NULL DEFAULT 0,
    last_person INTEGER NOT NULL DEFAULT 0,
    served INTEGER NOT NULL DEFAULT 0          -- a live hub has run on it: see ledger.py
);

CREATE TABLE cursors (                         -- the last message taken from each spool
    camera TEXT NOT NULL,
    spool TEXT NOT NULL,
    number INTEGER NOT NULL,
    embedder TEXT,                             -- these two are from its latest hello
    descriptor_version INTEGER,
    PRIMARY KEY (camera, spool)
) WITHOUT ROWID;

CREATE TABLE cameras (
    name TEXT PRIMARY KEY,
    since REAL NOT NULL,                       -- when it began to look where it looks now
    learned BLOB NOT NULL                      -- msgpack: its departures and entry zones
) WITHOUT ROWID;

CREATE TABLE routes (                          -- learned transit times
    origin TEXT NOT NULL,
    destination TEXT NOT NULL,
    transit_times BLOB NOT NULL,               -- float64 seconds: see matching/topology.py
    counts BLOB,                               -- float64: arrivals at each; NULL for one each
    PRIMARY KEY (origin, destination)
) WITHOUT ROWID;

CREATE TABLE overlaps (                        -- spots on the floor that two cameras both see
    first TEXT NOT NULL,
    second TEXT NOT NULL,
    correspondences BLOB NOT NULL,             -- float64 rows: see matching/overlaps.py
    tracks BLOB,                               -- int64 pairs: the link that taught each
    PRIMARY KEY (first, second)
);

CREATE TABLE persons (
    id INTEGER PRIMARY KEY,
    first_seen REAL NOT NULL,
    last_seen REAL NOT NULL,
    novelty REAL NOT NULL,                     -- the probability of being no earlier person
    in_gallery INTEGER NOT NULL DEFAULT 1,
    matcher BLOB                               -- msgpack: its candidates and pending query
);
CREATE INDEX persons_by_time ON persons (last_seen);
CREATE INDEX persons_by_arrival ON persons (first_seen, novelty);

CREATE TABLE tracks (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    spool TEXT NOT NULL,
    number INTEGER NOT NULL,                   -- the worker's number for it
    person INTEGER NOT NULL,
    started REAL NOT NULL,
    last_seen REAL NOT NULL,
    ended INTEGER NOT NULL,
    origin TEXT NOT NULL,                      -- its first box
    box TEXT NOT NULL,                         -- its last box
    probability REAL,                          -- of the link that gave it its person, if any
    sightings INTEGER NOT NULL,                -- received, not kept
    weight REAL NOT NULL,                      -- the sum of their qualities
    grey INTEGER NOT NULL,
    by_operator INTEGER NOT NULL DEFAULT 0,    -- an operator's answer made that link
    embedder TEXT,                             -- these two name what described its crops;
    descriptor_version INTEGER NOT NULL DEFAULT 1, -- format 1 did not, so embedder may be NULL
    via INTEGER NOT NULL DEFAULT 0,            -- the track that it was linked through
    matcher BLOB                               -- msgpack: its motion, arrival and pending review
);
CREATE INDEX tracks_by_person ON tracks (person);
CREATE INDEX tracks_by_time ON tracks (started);
CREATE INDEX tracks_by_camera ON tracks (camera, started);
CREATE INDEX open_tracks ON tracks (camera) WHERE NOT ended;

CREATE TABLE vectors (                         -- a gallery track's mean projection, float32
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    vector BLOB NOT NULL
);

CREATE TABLE sightings (                       -- the few best crops of each track
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    time REAL NOT NULL,
    quality REAL NOT NULL,
    box TEXT NOT NULL,
    thumbnail BLOB,                            -- JPEG; each of these three is NULL once expired
    embedding BLOB,
    descriptors BLOB
);
CREATE INDEX sightings_by_track ON sightings (track, quality);
CREATE INDEX sightings_by_time ON sightings (time);

CREATE TABLE best_embeddings (                 -- of each track's best sighting: narrow, for search
    track INTEGER PRIMARY KEY,
    embedding BLOB NOT NULL
);
CREATE TRIGGER better_sighting AFTER INSERT ON sightings WHEN new.embedding IS NOT NULL
AND new.quality >= (SELECT max(quality) FROM sightings WHERE track = new.track) BEGIN
    REPLACE INTO best_embeddings VALUES (new.track, new.embedding);
END;
CREATE TRIGGER best_sighting_gone AFTER DELETE ON sightings
WHEN NOT EXISTS (SELECT 1 FROM sightings WHERE track = old.track AND quality > old.quality) BEGIN
    DELETE FROM best_embeddings WHERE track = old.track;
    INSERT INTO best_embeddings SELECT track, embedding FROM sightings
    WHERE track = old.track AND embedding IS NOT NULL ORDER BY quality DESC LIMIT 1;
END;

CREATE TABLE candidates (                      -- links that fell short of the least probability
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    probability REAL NOT NULL,
    why TEXT NOT NULL,                         -- as in events
    PRIMARY KEY (track, other)
) WITHOUT ROWID;
CREATE INDEX candidates_by_other ON candidates (other);

CREATE TABLE labels (                          -- what an operator said of a pair; track < other
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    same INTEGER NOT NULL,
    PRIMARY KEY (track, other)
) WITHOUT ROWID;
CREATE INDEX labels_by_other ON labels (other);

CREATE TABLE answers (                         -- the labels in the order that they were given
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    track INTEGER NOT NULL,
    other INTEGER NOT NULL,
    time REAL,                                 -- NULL if given in format 1, which kept no moves
    probability REAL,                          -- the hub's own for the pair, if it had one
    UNIQUE (track, other),
    FOREIGN KEY (track, other) REFERENCES labels ON DELETE CASCADE
);

CREATE TABLE moves (                           -- each track that an answer changed, as it was
    answer INTEGER NOT NULL REFERENCES answers ON DELETE CASCADE,
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    person INTEGER NOT NULL,
    probability REAL,
    via INTEGER NOT NULL,
    by_operator INTEGER NOT NULL,
    novelty REAL NOT NULL,                     -- of that person
    anchor INTEGER,                            -- a track that stayed with that person, if any did
    PRIMARY KEY (answer, track)
) WITHOUT ROWID;
CREATE INDEX moves_by_track ON moves (track);

CREATE TABLE negatives (                       -- persons who aged out of the gallery
    person INTEGER PRIMARY KEY,                -- only for expiry and forgetting
    time REAL NOT NULL,
    vector BLOB NOT NULL
);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    type TEXT NOT NULL,
    person INTEGER NOT NULL,
    track INTEGER,
    json TEXT NOT NULL,                        -- exactly as published
    why TEXT  -- of a match: JSON log odds by descriptor, "embedding", "timing" and "prior"
);
CREATE INDEX events_by_type ON events (type, seq);
CREATE INDEX events_by_track ON events (track);
CREATE INDEX events_by_person ON events (person);

CREATE TABLE gaps (                            -- seqs that a restore or a repair skipped
    after INTEGER NOT NULL,
    last INTEGER PRIMARY KEY
);

CREATE TABLE staff (                           -- whoever these tracks belong to is no visitor
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE
);

CREATE TABLE excused (                         -- tracks whose stays in staff zones make no staff
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE
);

CREATE TABLE marks (                           -- how far the store had got, minute by minute
    age REAL PRIMARY KEY,                      -- the store's own, in seconds: it never steps
    time REAL NOT NULL,
    downtime REAL NOT NULL,                    -- seconds not yet added to the age
    probation REAL NOT NULL,                   -- seconds left to run until they are
    seq INTEGER NOT NULL,
    track INTEGER NOT NULL,
    sighting INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE erasures (                        -- what to drop from messages that arrive late
    start REAL NOT NULL,
    end REAL NOT NULL,
    camera TEXT,
    spool TEXT,
    track INTEGER,
    age REAL NOT NULL
);

CREATE TABLE paths (                           -- where each track went: see analytics/paths.py
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    points BLOB NOT NULL
);

CREATE TABLE shapes (                          -- the lines and zones
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    kind TEXT NOT NULL,                        -- 'line' or 'zone'
    name TEXT NOT NULL,
    points TEXT NOT NULL,                      -- JSON [[x, y], ...], as shares
    marked INTEGER NOT NULL,                   -- a line is an entrance; a zone is staff-only
    UNIQUE (camera, kind, name)
);

CREATE TABLE passages (                        -- crossings and stays, derived from paths and shapes
    shape INTEGER NOT NULL REFERENCES shapes ON DELETE CASCADE,
    time REAL NOT NULL,
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    person INTEGER NOT NULL,                   -- the track's: a copy spares reports a join
    direction INTEGER NOT NULL,                -- 1 in, -1 out; 0 for a stay
    until REAL NOT NULL,
    ongoing INTEGER NOT NULL,
    PRIMARY KEY (shape, time, track)
) WITHOUT ROWID;
CREATE INDEX passages_by_track ON passages (track);
CREATE INDEX ongoing_passages ON passages (shape, person) WHERE ongoing;
CREATE TRIGGER passages_follow_tracks AFTER UPDATE OF person ON tracks
WHEN new.person != old.person BEGIN
    UPDATE passages SET person = new.person WHERE track = new.id;
END;

CREATE TABLE coverage (                        -- when each camera was watched
    camera TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL,
    PRIMARY KEY (camera, since)
) WITHOUT ROWID;

CREATE TABLE totals (                          -- hourly counts, which outlive the tracks
    hour REAL NOT NULL,
    staff INTEGER NOT NULL,                    -- whether they are counted
    figures TEXT NOT NULL,                     -- JSON: see store/totals.py
    PRIMARY KEY (staff, hour)
) WITHOUT ROWID;

CREATE TABLE counting (                        -- one row, from site.toml
    zone TEXT,                                 -- NULL is the machine's
    arrivals INTEGER NOT NULL                  -- whether to publish `arrived`
);
