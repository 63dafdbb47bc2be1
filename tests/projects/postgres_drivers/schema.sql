CREATE DATABASE stock;
\connect stock
CREATE TABLE parts (id serial PRIMARY KEY, name text, sizes int[]);
COPY parts (name, sizes) FROM stdin;
bolt; short	{4,6}
\.
GRANT SELECT ON parts TO auditor;
