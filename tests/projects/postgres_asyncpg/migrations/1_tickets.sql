CREATE EXTENSION "uuid-ossp";
CREATE EXTENSION hstore;
CREATE TYPE urgency AS ENUM ('low', 'high');
CREATE TABLE tickets (
    id uuid NOT NULL DEFAULT uuid_generate_v4(),
    subject text NOT NULL,
    urgency urgency NOT NULL DEFAULT 'low',
    labels hstore
) PARTITION BY LIST (urgency);
CREATE TABLE low_tickets PARTITION OF tickets FOR VALUES IN ('low');
CREATE TABLE high_tickets PARTITION OF tickets FOR VALUES IN ('high');
