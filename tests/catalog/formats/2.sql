-- What format 2 adds to 1.sql, as SQLite holds it. Never edit this: every later release must open it.
UPDATE fairslate_revision SET version_num = '2';

INSERT INTO fairslate_heads VALUES ('contract', 'tail', 1, '2a2b3c4d5e6f7a8b9c0d1e2f'), ('policy', 'shop', 1, '3a2b3c4d5e6f7a8b9c0d1e2f');
INSERT INTO fairslate_versions VALUES
    ('contract', 'tail', 1, '2a2b3c4d5e6f7a8b9c0d1e2f', CAST('{"type":"ME","groups":["tail"],"alpha":0.25,"policies":["shop"],"every":"day"}' AS BLOB), NULL),
    ('policy', 'shop', 1, '3a2b3c4d5e6f7a8b9c0d1e2f', CAST('{"stored_at":"2026-12-31T09:00:00+00:00","k":1,"report_by":["seller"],"description":"First"}' AS BLOB), NULL);

CREATE TABLE fairslate_writers (writer TEXT NOT NULL, flush BIGINT NOT NULL, at BIGINT NOT NULL, PRIMARY KEY (writer)) WITHOUT ROWID;
INSERT INTO fairslate_writers VALUES ('', 1, 1798761601), ('4a2b3c4d5e6f7a8b9c0d1e2f', 1, 1798761601);

CREATE TABLE fairslate_periods (contract TEXT NOT NULL, start BIGINT NOT NULL, lists DOUBLE NOT NULL, exposure DOUBLE NOT NULL, change BIGINT NOT NULL, PRIMARY KEY (contract, start)) WITHOUT ROWID;
INSERT INTO fairslate_periods VALUES ('tail/1', 1798761600000, 4, 4, 1);

CREATE TABLE fairslate_accounts (contract TEXT NOT NULL, start BIGINT NOT NULL, "key" TEXT NOT NULL, long_name TEXT, impressions DOUBLE NOT NULL, exposure DOUBLE NOT NULL, rival_exposure DOUBLE NOT NULL, boost DOUBLE, supply DOUBLE, natural_rate DOUBLE, highest_rate DOUBLE, lowest_rate DOUBLE, best_rate DOUBLE, change BIGINT NOT NULL, PRIMARY KEY (contract, start, "key")) WITHOUT ROWID;
INSERT INTO fairslate_accounts VALUES ('tail/1', 1798761600000, 'tail', NULL, 1, 1, 0, 0.5, 1, 0, 1, 0, 1, 1);

CREATE TABLE fairslate_marks (contract TEXT NOT NULL, start BIGINT NOT NULL, step BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (contract, start, step)) WITHOUT ROWID;
INSERT INTO fairslate_marks VALUES ('tail/1', 1798761600000, 0, '[1798761601.0,4.0,4.0,{"tail":[1.0,1.0,0.0]}]');

CREATE TABLE fairslate_spans (policy TEXT NOT NULL, start BIGINT NOT NULL, seconds BIGINT NOT NULL, version BIGINT NOT NULL, attribute TEXT NOT NULL, lists DOUBLE NOT NULL, exposure DOUBLE NOT NULL, PRIMARY KEY (policy, start, seconds, version, attribute)) WITHOUT ROWID;
INSERT INTO fairslate_spans VALUES ('shop', 1798761600, 900, 1, '', 4, 4), ('shop', 1798761600, 900, 1, 'seller', 4, 4);

CREATE TABLE fairslate_span_values (policy TEXT NOT NULL, start BIGINT NOT NULL, seconds BIGINT NOT NULL, version BIGINT NOT NULL, attribute TEXT NOT NULL, "key" TEXT NOT NULL, long_name TEXT, impressions DOUBLE NOT NULL, exposure DOUBLE NOT NULL, PRIMARY KEY (policy, start, seconds, version, attribute, "key")) WITHOUT ROWID;
INSERT INTO fairslate_span_values VALUES ('shop', 1798761600, 900, 1, 'seller', 'birch', NULL, 3, 3), ('shop', 1798761600, 900, 1, 'seller', '"h\u00eatre"', NULL, 1, 1);
