import sqlite3

sqlite3.connect("board.db").executescript("CREATE TABLE users (name TEXT UNIQUE, password TEXT); CREATE TABLE posts (text TEXT)")
