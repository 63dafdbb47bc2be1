CREATE TYPE stage AS ENUM ('deleted', 'published');
CREATE TABLE roles (id serial PRIMARY KEY, name text NOT NULL);
CREATE TABLE presses (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), role int NOT NULL REFERENCES roles);
CREATE TABLE posters (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    press uuid NOT NULL REFERENCES presses,
    stage stage NOT NULL,
    country char(2) NOT NULL UNIQUE,
    tags text[] NOT NULL,
    sent_from inet NOT NULL,
    shown_for interval NOT NULL
);
CREATE TABLE plates (id serial PRIMARY KEY, slug text NOT NULL UNIQUE, inks text[] NOT NULL, layout jsonb NOT NULL);
CREATE TABLE settings (name text PRIMARY KEY);
