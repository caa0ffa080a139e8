-- A store of version 1, as the server wrote it. Every later version must open it whole.
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA application_id = 1332639817;
PRAGMA user_version = 1;
CREATE TABLE store (token TEXT NOT NULL);
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL, type TEXT NOT NULL, label TEXT NOT NULL, rule TEXT NOT NULL,
    direction TEXT NOT NULL,
    UNIQUE (camera, type, label, rule, direction));
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL, kind INTEGER NOT NULL, run TEXT NOT NULL, track_id INTEGER NOT NULL,
    dwell_ms INTEGER, redaction TEXT NOT NULL, clip INTEGER, clip_offset_ms INTEGER,
    snapshot INTEGER, text TEXT, score REAL, x REAL, y REAL, w REAL, h REAL);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_kind ON events (kind, time);
CREATE TABLE counts (
    hour INTEGER NOT NULL, kind INTEGER NOT NULL, count INTEGER NOT NULL,
    PRIMARY KEY (hour, kind)) WITHOUT ROWID;
CREATE TABLE media (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    suffix TEXT NOT NULL, time INTEGER NOT NULL, camera TEXT NOT NULL,
    redaction TEXT NOT NULL, bytes INTEGER NOT NULL, state INTEGER NOT NULL);
CREATE INDEX media_by_time ON media (time);
CREATE TABLE deliveries (output TEXT PRIMARY KEY, last_id INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE redactions (camera TEXT PRIMARY KEY, redaction TEXT NOT NULL) WITHOUT ROWID;

INSERT INTO store VALUES ('0123456789ab');
INSERT INTO kinds VALUES (1, 'gate', 'cross', 'car', 'door', 'forward'),
                         (2, 'gate', 'exit', 'car', 'bay', '');
INSERT INTO media VALUES (1001, 'jpg', 1800000000250000, 'gate', '', 5000, 1),
                         (1002, 'mp4', 1800000000250000, 'gate', '', 9000, 1);
INSERT INTO events VALUES
    (41, 1800000000250000, 1, 'r', 7, NULL, '', 1002, 5200, 1001, 'AB 123', 0.75, 0.25, 0.5, 0.125, 0.5),
    (42, 1800000060000000, 2, 'r', 7, 1500, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO counts VALUES (1799996400000000, 1, 30), (1800000000000000, 1, 1);
INSERT INTO deliveries VALUES ('mqtt', 41);
INSERT INTO redactions VALUES ('yard', '{"labels":["face"],"invert":false,"keep-text":false}');
