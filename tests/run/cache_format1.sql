-- Scripted replies in a cache of format 1. This file never changes.
BEGIN TRANSACTION;
CREATE TABLE batched
    (key BLOB PRIMARY KEY, judge BLOB NOT NULL, batch TEXT NOT NULL, time REAL NOT NULL);
CREATE TABLE notes
    (kind TEXT, name TEXT, text TEXT, PRIMARY KEY (kind, name, text));
INSERT INTO "notes" VALUES('rubric','f3ddff0f83c7','{"format": 1, "name": null, "threshold": null, "criteria": [{"description": "Is it right?", "name": "is_it_right", "scale": "1-5", "weight": 1.0}]}');
INSERT INTO "notes" VALUES('judge','openai:gpt-6-luna','8e00bcf04083bd51bce4a89a0ea8ab556bf3b8756ccede5b6c9159ade169c395');
INSERT INTO "notes" VALUES('rubric','c9bf9dd858fe','{"format": 1, "name": null, "threshold": null, "criteria": [{"description": "Does the response answer the input correctly and helpfully?", "name": "overall", "scale": "1-5", "weight": 1.0}]}');
INSERT INTO "notes" VALUES('judge','anthropic:claude-haiku-5-5','ac3d87af586333c6906d22a612e2bb84f07921b5f7c63c49765945d137fa2eaf');
INSERT INTO "notes" VALUES('judge','decisions:gpt-6-luna','ff45201efce4d02a41e15594fc807636ac45b7af54a0b81060fb2c0a6b4113d7');
INSERT INTO "notes" VALUES('judge','mine:v1','28a3dba4fbf7406b19b02350230a75b4222fb682881cfcc92deebdc89387cf8c');
CREATE TABLE replies
    (key BLOB PRIMARY KEY, text TEXT NOT NULL, status TEXT NOT NULL, cost REAL, time REAL NOT NULL);
INSERT INTO "replies" VALUES(X'3760B9887F06C3FF3696BDF50C327945BCD0CC78','{"score": 4}','ok',0.0001,1.79877028697841477395e+09);
INSERT INTO "replies" VALUES(X'CB3A6A715E88511F83CAAF29F29ED73C78B04A9B','{"winner": "A"}','ok',0.0001,1.79877028709071302417e+09);
INSERT INTO "replies" VALUES(X'5767FE3D28A2015CF857C574E76F6658FB22492C','{"winner": "A"}','ok',0.0001,1.79877028709763288503e+09);
INSERT INTO "replies" VALUES(X'E5D9A1EEC10B799F8FBE15BBE3032656103A5E67','{"score": 4}','ok',0.0001,1.79877028717544198031e+09);
INSERT INTO "replies" VALUES(X'B638041C16ACBD5A02BA87C8D6624AE103930A1E','{"winner": "A"}','ok',0.0001,1.79877028723614525791e+09);
INSERT INTO "replies" VALUES(X'6ECC221F00475558385B34FF8E2CCE4D292E8A70','{"winner": "A"}','ok',0.0001,1.79877028724393939976e+09);
INSERT INTO "replies" VALUES(X'A845D0266B79F8C14C37E8752B3C2307CB212E53','[{"type": "score", "name": "q0", "score": 3}]','ok',1.0e-05,1798770287.28923);
INSERT INTO "replies" VALUES(X'A73D221B57E5E64A6041FE6B3DE0BBD732C47F0D','[{"type": "choice", "name": "winner", "choice": "A"}]','ok',1.0e-05,1.7987702873425066471e+09);
INSERT INTO "replies" VALUES(X'07572402FAE03BC87272D69586AA1398A1D2A8CF','[{"type": "choice", "name": "winner", "choice": "A"}]','ok',1.0e-05,1.79877028735249185563e+09);
INSERT INTO "replies" VALUES(X'EB591EA3431A3062A002D08837CF8CC90A869908','{"score": 4}','ok',0.0001,1.79877028742054939267e+09);
INSERT INTO "replies" VALUES(X'257FDE8136161BD9117B62CD33601E704E86DEDD','{"winner": "A"}','ok',0.0001,1.79877028745342183117e+09);
INSERT INTO "replies" VALUES(X'D0DF4F746730BC2039E47D66CCFC80359C74D560','{"winner": "A"}','ok',0.0001,1.79877028746116971965e+09);
CREATE INDEX batched_by_batch ON batched (batch);
COMMIT;
PRAGMA user_version = 1;
