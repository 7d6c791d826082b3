BEGIN TRANSACTION;
CREATE TABLE cache (
        key    TEXT PRIMARY KEY,
        run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        seq    INTEGER NOT NULL,
        at     REAL NOT NULL,
        usage  TEXT NOT NULL
    );
INSERT INTO "cache" VALUES('2c206e46710ee213ad5023e897ffd9ec97c205c7b2808f1c3ae4d799aa1a7032','01MAQH5Q2FXDVCQDT8C0D2WBFT',5,1.79823357864012837404e+09,'null');
CREATE TABLE edges (
        position         INTEGER PRIMARY KEY,
        flow_id          TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
        id               TEXT NOT NULL,
        source           TEXT NOT NULL,
        target           TEXT NOT NULL,
        trigger          TEXT NOT NULL,
        condition        TEXT,
        transform        TEXT,
        transform_config TEXT NOT NULL,
        UNIQUE (flow_id, source, target)
    );
INSERT INTO "edges" VALUES(1,'01MAQH5MWW6FNE6MPFC3G0WYQG','01MAQH5P1KBHQDRGATJY8J01SV','a','b','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(2,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFDY4P8021Q3JD0QYG7','large','length','ok','data != ''''',NULL,'null');
INSERT INTO "edges" VALUES(3,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFN3VX1WF8H4P9PGSBP','flaky','handler','error',NULL,NULL,'null');
INSERT INTO "edges" VALUES(4,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFN3VX1WF8H4P9PGSBR','flaky','skipped','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(5,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFPMBXT5S5N82AKRA0W','length','items','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(6,'01MAQH5RDD3QZPRQD0R4W026P1','01MAQH5RDC407QQC0EYZNQHTGY','first','loop','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(7,'01MAQH5RDD3QZPRQD0R4W026P1','01MAQH5RDC407QQC0EYZNQHTH0','loop','pushed','ok',NULL,NULL,'null');
CREATE TABLE emissions (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id       TEXT NOT NULL UNIQUE,
        at       REAL NOT NULL,
        name     TEXT NOT NULL,
        payload  TEXT NOT NULL
    );
CREATE TABLE events (
        run_id  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        seq     INTEGER NOT NULL,
        at      REAL NOT NULL,
        kind    TEXT NOT NULL,
        node    TEXT,
        node_id TEXT,
        attempt INTEGER,
        value   TEXT,
        digest  BLOB,
        error   TEXT,
        facts   TEXT,
        PRIMARY KEY (run_id, seq)
    ) WITHOUT ROWID;
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',1,1.79823357861678934099e+09,'run.started',NULL,NULL,NULL,'{"size":2000}',NULL,NULL,'{"keeper":"481194b2b759cc1b"}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',2,1.79823357861678934099e+09,'node.started','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',3,1.79823357862895274158e+09,'node.fresh','large','01MAQH5PFC47G1YAS1R5FEB0PW',NULL,NULL,NULL,NULL,'{"cache_key":"2c206e46710ee213ad5023e897ffd9ec97c205c7b2808f1c3ae4d799aa1a7032"}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',4,1.79823357862895274158e+09,'node.started','large','01MAQH5PFC47G1YAS1R5FEB0PW',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',5,1.79823357864012837404e+09,'node.completed','large','01MAQH5PFC47G1YAS1R5FEB0PW',1,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',6,1.79823357864284801488e+09,'edge.delivered','large','01MAQH5PFC47G1YAS1R5FEB0PW',1,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,'{"edge_id":"01MAQH5PFDY4P8021Q3JD0QYG7","to":"length"}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',7,1.79823357864284801488e+09,'node.started','length','01MAQH5PFC47G1YAS1R5FEB0PX',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',8,1.79823357865381217002e+09,'node.completed','length','01MAQH5PFC47G1YAS1R5FEB0PX',1,'2000',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',9,1.79823357865381217002e+09,'node.started','items','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',10,1.79823357865457153321e+09,'node.expanded','items','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,'[0,1]',NULL,NULL,'{"items":2}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',11,1.79823357865457153321e+09,'node.started','items.0','01MAQH5PFPMBXT5S5N82AKRA0V',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',12,1.79823357865457153321e+09,'node.started','items.1','01MAQH5PFPMBXT5S5N82AKRA0V',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',13,1.79823357868558883669e+09,'node.retrying','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}','{"delay":0.0}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',14,1.79823357868558883669e+09,'node.started','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',2,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',15,1.79823357871537971492e+09,'node.completed','items.0','01MAQH5PFPMBXT5S5N82AKRA0V',1,'""',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',16,1.79823357876948499681e+09,'node.errored','items.1','01MAQH5PFPMBXT5S5N82AKRA0V',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 1","details":{"exit_code":1,"stdout":"","stderr":""}}',NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',17,1.79823357876948499681e+09,'node.errored','items','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}',NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',18,1.79823357881914401056e+09,'node.errored','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',2,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}',NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',19,1.79823357881914401056e+09,'node.skipped','skipped','01MAQH5PFN3VX1WF8H4P9PGSBQ',NULL,NULL,NULL,NULL,'{"reason":"no incoming edge delivered"}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',20,1.79823357881914401056e+09,'node.started','handler','01MAQH5PFN3VX1WF8H4P9PGSBN',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',21,1.79823357882122683527e+09,'node.completed','handler','01MAQH5PFN3VX1WF8H4P9PGSBN',1,'{"error":{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',22,1.79823357887656259533e+09,'run.ending',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',23,1.79823357892056345935e+09,'hook.ended',NULL,NULL,NULL,NULL,NULL,NULL,'{"errand_id":"01MAQH5Q2FXDVCQDT8C0D2WBFT-22.after_run","hook":"after_run"}');
INSERT INTO "events" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',24,1.79823357892056345935e+09,'run.finished',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',1,1.79823357923652243613e+09,'run.started',NULL,NULL,NULL,'{"size":2000}',NULL,NULL,'{"keeper":"481194b2b759cc1b"}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',2,1.79823357924940752982e+09,'node.completed','large','01MAQH5PFC47G1YAS1R5FEB0PW',NULL,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,'{"source":{"run_id":"01MAQH5Q2FXDVCQDT8C0D2WBFT","node":"large","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',3,1.79823357924952673915e+09,'node.fresh','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',NULL,NULL,NULL,NULL,'{"reason":"it failed"}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',4,1.79823357924952673915e+09,'node.started','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',5,1.79823357925522613522e+09,'edge.delivered','large','01MAQH5PFC47G1YAS1R5FEB0PW',NULL,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,'{"edge_id":"01MAQH5PFDY4P8021Q3JD0QYG7","to":"length"}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',6,1.79823357925553560261e+09,'node.completed','length','01MAQH5PFC47G1YAS1R5FEB0PX',NULL,'2000',NULL,NULL,'{"source":{"run_id":"01MAQH5Q2FXDVCQDT8C0D2WBFT","node":"length","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',7,1.79823357925553560261e+09,'node.started','items','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',8,1.79823357925691962246e+09,'node.expanded','items','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,'[0,1]',NULL,NULL,'{"items":2}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',9,1.79823357926053261756e+09,'node.completed','items.0','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,'""',NULL,NULL,'{"source":{"run_id":"01MAQH5Q2FXDVCQDT8C0D2WBFT","node":"items.0","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',10,1.79823357926064085962e+09,'node.fresh','items.1','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,NULL,NULL,NULL,'{"reason":"it failed"}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',11,1.79823357926064085962e+09,'node.started','items.1','01MAQH5PFPMBXT5S5N82AKRA0V',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',12,1.79823357933005642883e+09,'node.retrying','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}','{"delay":0.0}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',13,1.79823357933005642883e+09,'node.started','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',2,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',14,1.79823357938281249996e+09,'node.errored','items.1','01MAQH5PFPMBXT5S5N82AKRA0V',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 1","details":{"exit_code":1,"stdout":"","stderr":""}}',NULL);
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',15,1.79823357938281249996e+09,'node.errored','items','01MAQH5PFPMBXT5S5N82AKRA0V',NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}',NULL);
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',16,1.79823357942844533913e+09,'node.errored','flaky','01MAQH5PFDY4P8021Q3JD0QYG8',2,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}',NULL);
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',17,1.79823357942844533913e+09,'node.skipped','skipped','01MAQH5PFN3VX1WF8H4P9PGSBQ',NULL,NULL,NULL,NULL,'{"reason":"no incoming edge delivered"}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',18,1.7982335794288525581e+09,'node.completed','handler','01MAQH5PFN3VX1WF8H4P9PGSBN',NULL,'{"error":{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}}',NULL,NULL,'{"source":{"run_id":"01MAQH5Q2FXDVCQDT8C0D2WBFT","node":"handler","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',19,1.79823357947282648082e+09,'run.ending',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',20,1.7982335795284707546e+09,'hook.ended',NULL,NULL,NULL,NULL,NULL,NULL,'{"errand_id":"01MAQH5QQ3YS76VWWPPJ22K5F7-19.after_run","hook":"after_run"}');
INSERT INTO "events" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',21,1.7982335795284707546e+09,'run.finished',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',1,1.79823357998892188074e+09,'run.started',NULL,NULL,NULL,'{}',NULL,NULL,'{"keeper":"481194b2b759cc1b"}');
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',2,1.79823357998892188074e+09,'node.started','first','01MAQH5RDC407QQC0EYZNQHTGW',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',3,1.79823357998892188074e+09,'node.started','busy','01MAQH5RDD3QZPRQD0R4W026P0',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',4,1.79823358001075601572e+09,'node.completed','first','01MAQH5RDC407QQC0EYZNQHTGW',1,'"1"',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',5,1.79823358001075601572e+09,'node.started','loop','01MAQH5RDC407QQC0EYZNQHTGX',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',6,1.7982335800110185146e+09,'node.expanded','loop','01MAQH5RDC407QQC0EYZNQHTGX',NULL,NULL,NULL,NULL,'{"max":3}');
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',7,1.7982335800110185146e+09,'node.started','loop.1','01MAQH5RDC407QQC0EYZNQHTGX',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',8,1.79823358001113390918e+09,'node.expanded','loop.1','01MAQH5RDC407QQC0EYZNQHTGX',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',9,1.79823358001113390918e+09,'node.started','loop.1/ask','01MAQH5RE877H8CFRZ0GB1KMAM',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',10,1.79823358001269078252e+09,'node.waiting','loop.1/ask','01MAQH5RE877H8CFRZ0GB1KMAM',1,'{"prompt":"Round 1?","schema":{"required":["done"]},"preview":"1"}',NULL,NULL,'{"attempt_id":"01MAQH5REJ4SRSPBSQYQ83M3XV-9","on":"answer","seconds":null}');
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',11,1.79823358088202786444e+09,'push.kept','pushed.0','01MAQH5RDC407QQC0EYZNQHTGZ',NULL,'{"kept":true}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',12,1.79823358145414066312e+09,'node.answered','loop.1/ask','01MAQH5RE877H8CFRZ0GB1KMAM',1,'{"done":false}',NULL,NULL,'{"approved":true,"comment":null}');
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',13,1.79823358145414066312e+09,'node.completed','loop.1/ask','01MAQH5RE877H8CFRZ0GB1KMAM',1,'{"done":false}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',14,1.79823358145475745203e+09,'node.completed','loop.1','01MAQH5RDC407QQC0EYZNQHTGX',1,'{"done":false}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',15,1.79823358146106624605e+09,'node.repeating','loop','01MAQH5RDC407QQC0EYZNQHTGX',NULL,NULL,NULL,NULL,'{"round":2,"delay":0.0}');
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',16,1.79823358146106624605e+09,'node.started','loop.2','01MAQH5RDC407QQC0EYZNQHTGX',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',17,1.79823358146153235428e+09,'node.expanded','loop.2','01MAQH5RDC407QQC0EYZNQHTGX',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',18,1.79823358146153235428e+09,'node.started','loop.2/ask','01MAQH5RE877H8CFRZ0GB1KMAM',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV',19,1.79823358146405458445e+09,'node.waiting','loop.2/ask','01MAQH5RE877H8CFRZ0GB1KMAM',1,'{"prompt":"Round 2?","schema":{"required":["done"]},"preview":"1"}',NULL,NULL,'{"attempt_id":"01MAQH5REJ4SRSPBSQYQ83M3XV-18","on":"answer","seconds":null}');
CREATE TABLE firings (
        seq        INTEGER PRIMARY KEY,
        id         TEXT NOT NULL UNIQUE,
        trigger_id TEXT NOT NULL REFERENCES triggers ON DELETE CASCADE,
        at         REAL NOT NULL,
        state      TEXT NOT NULL,
        delivery   TEXT,
        data       TEXT,
        run_id     TEXT,
        error      TEXT
    );
CREATE TABLE flows (
        id          TEXT PRIMARY KEY,
        name        TEXT NOT NULL UNIQUE,
        description TEXT NOT NULL,
        settings    TEXT NOT NULL,
        created_at  REAL NOT NULL,
        updated_at  REAL NOT NULL
    );
INSERT INTO "flows" VALUES('01MAQH5MWW6FNE6MPFC3G0WYQG','draft','','{}',1.79823357634873342517e+09,1.79823357752405405037e+09);
INSERT INTO "flows" VALUES('01MAQH5PFPMBXT5S5N82AKRA0X','ended','Every way for a node to end.','{"inputs":{"size":{"type":"integer","default":2000}},"hooks":{"after_run":"true"}}',1.79823357797432541844e+09,1.79823357857498717302e+09);
INSERT INTO "flows" VALUES('01MAQH5RDD3QZPRQD0R4W026P1','open','','{"budget":{"usd":5},"output":{"loop":"{{ nodes.loop.data }}","pushed":"{{ nodes.pushed.data }}","busy":"{{ nodes.busy.data }}"}}',1.79823357994919419289e+09,1.79823357998647379877e+09);
CREATE TABLE large_values (
        run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        digest BLOB NOT NULL,
        value  TEXT NOT NULL,
        UNIQUE (run_id, digest)
    );
INSERT INTO "large_values" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT',X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F','"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"');
INSERT INTO "large_values" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7',X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F','"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"');
CREATE TABLE nodes (
        position INTEGER PRIMARY KEY,
        flow_id  TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
        id       TEXT NOT NULL,
        label    TEXT NOT NULL,
        kind     TEXT NOT NULL,
        config   TEXT NOT NULL,
        UNIQUE (flow_id, label)
    );
INSERT INTO "nodes" VALUES(1,'01MAQH5MWW6FNE6MPFC3G0WYQG','01MAQH5NA2C7CGABW1YNFZK3TX','a','exec','{"run":"true"}');
INSERT INTO "nodes" VALUES(2,'01MAQH5MWW6FNE6MPFC3G0WYQG','01MAQH5NN1CQAW7KGJJK9SW9PQ','b','wait','{"duration":1}');
INSERT INTO "nodes" VALUES(3,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFC47G1YAS1R5FEB0PW','large','transform','{"transform":"template","template":"{{ ''x'' * inputs.size }}","cache":true}');
INSERT INTO "nodes" VALUES(4,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFC47G1YAS1R5FEB0PX','length','transform','{"transform":"jq_filter","filter":"length"}');
INSERT INTO "nodes" VALUES(5,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFDY4P8021Q3JD0QYG8','flaky','exec','{"run":"echo no >&2; exit 3","retry":{"max_attempts":2,"delay":0}}');
INSERT INTO "nodes" VALUES(6,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFN3VX1WF8H4P9PGSBN','handler','transform','{"transform":"passthrough"}');
INSERT INTO "nodes" VALUES(7,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFN3VX1WF8H4P9PGSBQ','skipped','exec','{"run":"true"}');
INSERT INTO "nodes" VALUES(8,'01MAQH5PFPMBXT5S5N82AKRA0X','01MAQH5PFPMBXT5S5N82AKRA0V','items','exec','{"run":"read n; exit $n","for_each":[0,1]}');
INSERT INTO "nodes" VALUES(9,'01MAQH5RDD3QZPRQD0R4W026P1','01MAQH5RDC407QQC0EYZNQHTGW','first','exec','{"run":"echo first >> started; echo 1"}');
INSERT INTO "nodes" VALUES(10,'01MAQH5RDD3QZPRQD0R4W026P1','01MAQH5RDC407QQC0EYZNQHTGX','loop','flow','{"repeat":{"until":"data.done","max":3},"nodes":{"ask":{"kind":"gate","prompt":"Round {{ iteration }}?","schema":{"required":["done"]}}}}');
INSERT INTO "nodes" VALUES(11,'01MAQH5RDD3QZPRQD0R4W026P1','01MAQH5RDC407QQC0EYZNQHTGZ','pushed','agent','{"agent":"external","for_each":["only"]}');
INSERT INTO "nodes" VALUES(12,'01MAQH5RDD3QZPRQD0R4W026P1','01MAQH5RDD3QZPRQD0R4W026P0','busy','exec','{"run":"echo busy >> started; until [ -e go ]; do sleep 0.02; done; echo $WHO"}');
CREATE TABLE plans (
        run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
        plan   TEXT NOT NULL
    );
INSERT INTO "plans" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT','{"flow_id":"01MAQH5PFPMBXT5S5N82AKRA0X","flow_name":"ended","graph":{"steps":[{"id":"01MAQH5PFC47G1YAS1R5FEB0PW","label":"large","kind":"transform","settings":{"transform":"template","template":"{{ ''x'' * inputs.size }}"},"policy":{"cache":{}},"reads":{"template":[["inputs","size"]]}},{"id":"01MAQH5PFC47G1YAS1R5FEB0PX","label":"length","kind":"transform","settings":{"transform":"jq_filter","filter":"length"}},{"id":"01MAQH5PFDY4P8021Q3JD0QYG8","label":"flaky","kind":"exec","settings":{"run":"echo no >&2; exit 3"},"policy":{"retry":{"max_attempts":2,"delay":0.0}},"traits":{"lane":"process"}},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBN","label":"handler","kind":"transform","settings":{"transform":"passthrough"}},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBQ","label":"skipped","kind":"exec","settings":{"run":"true"},"traits":{"lane":"process"}},{"id":"01MAQH5PFPMBXT5S5N82AKRA0V","label":"items","kind":"exec","settings":{"run":"read n; exit $n"},"policy":{"for_each":{"in":[0,1]}},"traits":{"lane":"process"}}],"edges":[{"id":"01MAQH5PFDY4P8021Q3JD0QYG7","source":"large","target":"length","condition":"data != ''''"},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBP","source":"flaky","target":"handler","trigger":"error"},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBR","source":"flaky","target":"skipped"},{"id":"01MAQH5PFPMBXT5S5N82AKRA0W","source":"length","target":"items"}],"reads":{"01MAQH5PFDY4P8021Q3JD0QYG7":[["data"]]},"inputs":{"size":{"type":"integer","default":2000}}},"config":{},"hooks":{"after_run":"true"},"is_self_contained":true}');
INSERT INTO "plans" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7','{"flow_id":"01MAQH5PFPMBXT5S5N82AKRA0X","flow_name":"ended","graph":{"steps":[{"id":"01MAQH5PFC47G1YAS1R5FEB0PW","label":"large","kind":"transform","settings":{"transform":"template","template":"{{ ''x'' * inputs.size }}"},"policy":{"cache":{}},"reads":{"template":[["inputs","size"]]}},{"id":"01MAQH5PFC47G1YAS1R5FEB0PX","label":"length","kind":"transform","settings":{"transform":"jq_filter","filter":"length"}},{"id":"01MAQH5PFDY4P8021Q3JD0QYG8","label":"flaky","kind":"exec","settings":{"run":"echo no >&2; exit 3"},"policy":{"retry":{"max_attempts":2,"delay":0.0}},"traits":{"lane":"process"}},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBN","label":"handler","kind":"transform","settings":{"transform":"passthrough"}},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBQ","label":"skipped","kind":"exec","settings":{"run":"true"},"traits":{"lane":"process"}},{"id":"01MAQH5PFPMBXT5S5N82AKRA0V","label":"items","kind":"exec","settings":{"run":"read n; exit $n"},"policy":{"for_each":{"in":[0,1]}},"traits":{"lane":"process"}}],"edges":[{"id":"01MAQH5PFDY4P8021Q3JD0QYG7","source":"large","target":"length","condition":"data != ''''"},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBP","source":"flaky","target":"handler","trigger":"error"},{"id":"01MAQH5PFN3VX1WF8H4P9PGSBR","source":"flaky","target":"skipped"},{"id":"01MAQH5PFPMBXT5S5N82AKRA0W","source":"length","target":"items"}],"reads":{"01MAQH5PFDY4P8021Q3JD0QYG7":[["data"]]},"inputs":{"size":{"type":"integer","default":2000}}},"config":{},"hooks":{"after_run":"true"},"is_self_contained":true,"reuse":{"retried":["01MAQH5Q2FXDVCQDT8C0D2WBFT"]}}');
INSERT INTO "plans" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV','{"flow_id":"01MAQH5RDD3QZPRQD0R4W026P1","flow_name":"open","graph":{"steps":[{"id":"01MAQH5RDC407QQC0EYZNQHTGW","label":"first","kind":"exec","settings":{"run":"echo first >> started; echo 1"},"traits":{"lane":"process"}},{"id":"01MAQH5RDC407QQC0EYZNQHTGX","label":"loop","kind":"flow","settings":{},"policy":{"repeat":{"until":"data.done","max":3}},"traits":{"lane":"free"},"reads":{"repeat":[["data","done"]]},"subflow":0},{"id":"01MAQH5RDC407QQC0EYZNQHTGZ","label":"pushed","kind":"agent","settings":{"agent":"external"},"policy":{"for_each":{"in":["only"]}},"traits":{"pushes":"anytime"}},{"id":"01MAQH5RDD3QZPRQD0R4W026P0","label":"busy","kind":"exec","settings":{"run":"echo busy >> started; until [ -e go ]; do sleep 0.02; done; echo $WHO"},"traits":{"lane":"process"}}],"edges":[{"id":"01MAQH5RDC407QQC0EYZNQHTGY","source":"first","target":"loop"},{"id":"01MAQH5RDC407QQC0EYZNQHTH0","source":"loop","target":"pushed"}],"output":{"loop":"{{ nodes.loop.data }}","pushed":"{{ nodes.pushed.data }}","busy":"{{ nodes.busy.data }}"},"reads":{"output":[["nodes","loop","data"],["nodes","pushed","data"],["nodes","busy","data"]]}},"config":{},"subflows":[{"steps":[{"id":"01MAQH5RE877H8CFRZ0GB1KMAM","label":"ask","kind":"gate","settings":{"prompt":"Round {{ iteration }}?"},"policy":{"schema":{"required":["done"]}},"traits":{"asks":true},"reads":{"prompt":[["iteration"]]}}],"edges":[],"inline":true}],"budget":{"usd":5.0}}');
CREATE TABLE receipts (
        request TEXT PRIMARY KEY,
        at      REAL NOT NULL,
        result  TEXT NOT NULL
    );
CREATE TABLE runs (
        id         TEXT PRIMARY KEY,
        flow_id    TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
        state      TEXT NOT NULL,
        started_at REAL NOT NULL,
        ended_at   REAL
    );
INSERT INTO "runs" VALUES('01MAQH5Q2FXDVCQDT8C0D2WBFT','01MAQH5PFPMBXT5S5N82AKRA0X','failed',1.79823357861678934099e+09,1.79823357892056345935e+09);
INSERT INTO "runs" VALUES('01MAQH5QQ3YS76VWWPPJ22K5F7','01MAQH5PFPMBXT5S5N82AKRA0X','failed',1.79823357923652243613e+09,1.7982335795284707546e+09);
INSERT INTO "runs" VALUES('01MAQH5REJ4SRSPBSQYQ83M3XV','01MAQH5RDD3QZPRQD0R4W026P1','running',1.79823357998892188074e+09,NULL);
CREATE TABLE triggers (
        id       TEXT PRIMARY KEY,
        flow_id  TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
        number   INTEGER NOT NULL,
        spec     TEXT NOT NULL,
        enabled  INTEGER NOT NULL DEFAULT 1,
        armed_at REAL NOT NULL,
        position TEXT,
        error    TEXT
    );
CREATE INDEX runs_of_flow ON runs (flow_id);
CREATE INDEX open_runs ON runs (flow_id) WHERE ended_at IS NULL;
CREATE INDEX cache_by_run ON cache (run_id);
CREATE INDEX emissions_by_age ON emissions (at);
CREATE INDEX firings_of_trigger ON firings (trigger_id);
CREATE INDEX queued_firings ON firings (trigger_id) WHERE state = 'queued';
CREATE INDEX deliveries ON firings (trigger_id, delivery) WHERE delivery IS NOT NULL;
CREATE INDEX receipts_by_age ON receipts (at);
DELETE FROM "sqlite_sequence";
COMMIT;
PRAGMA user_version = 1;
