-- The runtime's two roles, neither a superuser. The planter is made a member of each role of the application's.
CREATE ROLE oraculum_planter LOGIN CREATEDB BYPASSRLS;

CREATE ROLE oraculum_keeper LOGIN CREATEDB BYPASSRLS IN ROLE oraculum_planter;

-- No trigger or foreign key acts on what the keeper puts back.
ALTER ROLE oraculum_keeper SET session_replication_role = replica;

-- An application that names the database `postgres` gets one of its own.
ALTER DATABASE postgres RENAME TO oraculum;
