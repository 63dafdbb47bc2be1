CREATE TYPE speed AS ENUM ('slow', 'fast');
CREATE TABLE ports (code text PRIMARY KEY);
INSERT INTO ports VALUES ('OSL');
CREATE TABLE parcels (port_code text NOT NULL REFERENCES ports, speed speed NOT NULL, note text NOT NULL);
