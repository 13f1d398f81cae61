-- Set once the key that signed the token is revoked. No snapshot needs to list such a token.
alter table tokens add column key_revoked boolean not null default false;
