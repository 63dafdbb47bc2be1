CREATE TABLE notes (id SERIAL PRIMARY KEY, body TEXT, batch UUID);
CREATE TABLE books (id SERIAL PRIMARY KEY, slug TEXT CHECK (slug ~ '^[a-z]+$'));
CREATE TABLE tags (id SERIAL PRIMARY KEY, name TEXT);
ALTER TABLE tags ADD CHECK (name ~ '^[a-z]+$');
