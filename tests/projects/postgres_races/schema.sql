CREATE TABLE stock (id int PRIMARY KEY, left_over int);
INSERT INTO stock VALUES (1, 1);
