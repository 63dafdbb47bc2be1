CREATE TABLE reviews (kept TEXT, previewed TEXT, undone TEXT, abandoned TEXT) ENGINE=InnoDB;
