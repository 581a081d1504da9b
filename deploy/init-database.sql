-- compose.yaml has PostgreSQL run this once, when its volume is new.
\getenv password POSTGRES_PASSWORD
CREATE ROLE cutcard LOGIN PASSWORD :'password';
CREATE DATABASE cutcard OWNER cutcard ENCODING 'UTF8' TEMPLATE template0;
-- Cutcard knows that password, so the superuser must not keep it. It can still connect from
-- inside the database's container.
ALTER ROLE postgres PASSWORD NULL;
