BEGIN TRANSACTION;
CREATE TABLE cache (
        key    TEXT PRIMARY KEY,
        run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        seq    INTEGER NOT NULL,
        at     REAL NOT NULL,
        usage  TEXT NOT NULL
    );
INSERT INTO "cache" VALUES('2c206e46710ee213ad5023e897ffd9ec97c205c7b2808f1c3ae4d799aa1a7032','01MAQGGZ6ME12MSZDAC007PR7H',5,1.79823289886058282848e+09,'null');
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
INSERT INTO "edges" VALUES(1,'01MAQGGXMMYCHJ55ABKVFXX8QZ','01MAQGGY7Y6X9342AMJ455QE9T','a','b','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(2,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRN6','large','length','ok','data != ''''',NULL,'null');
INSERT INTO "edges" VALUES(3,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRN9','flaky','handler','error',NULL,NULL,'null');
INSERT INTO "edges" VALUES(4,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRNB','flaky','skipped','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(5,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC4WCA2JZ5YCN4WJ4EG','length','items','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(6,'01MAQGH0820XVFYNK766ZKVJ8H','01MAQGH0820XVFYNK766ZKVJ8D','first','loop','ok',NULL,NULL,'null');
INSERT INTO "edges" VALUES(7,'01MAQGH0820XVFYNK766ZKVJ8H','01MAQGH0820XVFYNK766ZKVJ8F','loop','pushed','ok',NULL,NULL,'null');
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
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',1,1.79823289882924604418e+09,'run.started',NULL,NULL,NULL,'{"size":2000}',NULL,NULL,'{"keeper":"8dce3c0bace7b874"}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',2,1.79823289882924604418e+09,'node.started','flaky','01MAQGGYC3MXPBW701S6DZWRN7',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',3,1.79823289884140920637e+09,'node.fresh','large','01MAQGGYC3MXPBW701S6DZWRN4',NULL,NULL,NULL,NULL,'{"cache_key":"2c206e46710ee213ad5023e897ffd9ec97c205c7b2808f1c3ae4d799aa1a7032"}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',4,1.79823289884140920637e+09,'node.started','large','01MAQGGYC3MXPBW701S6DZWRN4',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',5,1.79823289886058282848e+09,'node.completed','large','01MAQGGYC3MXPBW701S6DZWRN4',1,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',6,1.79823289886214590076e+09,'edge.delivered','large','01MAQGGYC3MXPBW701S6DZWRN4',1,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,'{"edge_id":"01MAQGGYC3MXPBW701S6DZWRN6","to":"length"}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',7,1.79823289886214590076e+09,'node.started','length','01MAQGGYC3MXPBW701S6DZWRN5',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',8,1.79823289886308932306e+09,'node.completed','length','01MAQGGYC3MXPBW701S6DZWRN5',1,'2000',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',9,1.79823289886308932306e+09,'node.started','items','01MAQGGYC3MXPBW701S6DZWRNC',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',10,1.79823289886357498166e+09,'node.expanded','items','01MAQGGYC3MXPBW701S6DZWRNC',NULL,'[0,1]',NULL,NULL,'{"items":2}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',11,1.79823289886357498166e+09,'node.started','items.0','01MAQGGYC3MXPBW701S6DZWRNC',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',12,1.79823289886357498166e+09,'node.started','items.1','01MAQGGYC3MXPBW701S6DZWRNC',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',13,1.79823289888860511783e+09,'node.retrying','flaky','01MAQGGYC3MXPBW701S6DZWRN7',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}','{"delay":0.0}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',14,1.79823289888860511783e+09,'node.started','flaky','01MAQGGYC3MXPBW701S6DZWRN7',2,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',15,1.79823289891552758222e+09,'node.completed','items.0','01MAQGGYC3MXPBW701S6DZWRNC',1,'""',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',16,1.79823289895101404191e+09,'node.errored','items.1','01MAQGGYC3MXPBW701S6DZWRNC',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 1","details":{"exit_code":1,"stdout":"","stderr":""}}',NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',17,1.79823289895101404191e+09,'node.errored','items','01MAQGGYC3MXPBW701S6DZWRNC',NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}',NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',18,1.79823289895696425432e+09,'node.errored','flaky','01MAQGGYC3MXPBW701S6DZWRN7',2,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}',NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',19,1.79823289895696425432e+09,'node.skipped','skipped','01MAQGGYC3MXPBW701S6DZWRNA',NULL,NULL,NULL,NULL,'{"reason":"no incoming edge delivered"}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',20,1.79823289895696425432e+09,'node.started','handler','01MAQGGYC3MXPBW701S6DZWRN8',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',21,1.79823289895902872085e+09,'node.completed','handler','01MAQGGYC3MXPBW701S6DZWRN8',1,'{"error":{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',22,1.79823289899122190473e+09,'run.ending',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',23,1.79823289903693866727e+09,'hook.ended',NULL,NULL,NULL,NULL,NULL,NULL,'{"errand_id":"01MAQGGZ6ME12MSZDAC007PR7H-22.after_run","hook":"after_run"}');
INSERT INTO "events" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',24,1.79823289903693866727e+09,'run.finished',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',1,1.7982328991926369667e+09,'run.started',NULL,NULL,NULL,'{"size":2000}',NULL,NULL,'{"keeper":"8dce3c0bace7b874"}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',2,1.79823289921770334241e+09,'node.completed','large','01MAQGGYC3MXPBW701S6DZWRN4',NULL,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,'{"source":{"run_id":"01MAQGGZ6ME12MSZDAC007PR7H","node":"large","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',3,1.79823289921786618229e+09,'node.fresh','flaky','01MAQGGYC3MXPBW701S6DZWRN7',NULL,NULL,NULL,NULL,'{"reason":"it failed"}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',4,1.79823289921786618229e+09,'node.started','flaky','01MAQGGYC3MXPBW701S6DZWRN7',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',5,1.79823289922439146044e+09,'edge.delivered','large','01MAQGGYC3MXPBW701S6DZWRN4',NULL,NULL,X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F',NULL,'{"edge_id":"01MAQGGYC3MXPBW701S6DZWRN6","to":"length"}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',6,1.79823289922469711299e+09,'node.completed','length','01MAQGGYC3MXPBW701S6DZWRN5',NULL,'2000',NULL,NULL,'{"source":{"run_id":"01MAQGGZ6ME12MSZDAC007PR7H","node":"length","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',7,1.79823289922469711299e+09,'node.started','items','01MAQGGYC3MXPBW701S6DZWRNC',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',8,1.79823289922546887403e+09,'node.expanded','items','01MAQGGYC3MXPBW701S6DZWRNC',NULL,'[0,1]',NULL,NULL,'{"items":2}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',9,1.79823289922571134561e+09,'node.completed','items.0','01MAQGGYC3MXPBW701S6DZWRNC',NULL,'""',NULL,NULL,'{"source":{"run_id":"01MAQGGZ6ME12MSZDAC007PR7H","node":"items.0","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',10,1.79823289922579312321e+09,'node.fresh','items.1','01MAQGGYC3MXPBW701S6DZWRNC',NULL,NULL,NULL,NULL,'{"reason":"it failed"}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',11,1.79823289922579312321e+09,'node.started','items.1','01MAQGGYC3MXPBW701S6DZWRNC',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',12,1.79823289928467583659e+09,'node.retrying','flaky','01MAQGGYC3MXPBW701S6DZWRN7',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}','{"delay":0.0}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',13,1.79823289928467583659e+09,'node.started','flaky','01MAQGGYC3MXPBW701S6DZWRN7',2,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',14,1.79823289933205080035e+09,'node.errored','items.1','01MAQGGYC3MXPBW701S6DZWRNC',1,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 1","details":{"exit_code":1,"stdout":"","stderr":""}}',NULL);
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',15,1.79823289933205080035e+09,'node.errored','items','01MAQGGYC3MXPBW701S6DZWRNC',NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}',NULL);
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',16,1.79823289939077496533e+09,'node.errored','flaky','01MAQGGYC3MXPBW701S6DZWRN7',2,NULL,NULL,'{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}',NULL);
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',17,1.79823289939077496533e+09,'node.skipped','skipped','01MAQGGYC3MXPBW701S6DZWRNA',NULL,NULL,NULL,NULL,'{"reason":"no incoming edge delivered"}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',18,1.79823289939131689078e+09,'node.completed','handler','01MAQGGYC3MXPBW701S6DZWRN8',NULL,'{"error":{"code":"EEXEC","message":"the command exited with status 3: no","details":{"exit_code":3,"stdout":"","stderr":"no\n"}}}',NULL,NULL,'{"source":{"run_id":"01MAQGGZ6ME12MSZDAC007PR7H","node":"handler","by":"retry"},"fresh":true}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',19,1.79823289943534135818e+09,'run.ending',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',20,1.79823289948459863656e+09,'hook.ended',NULL,NULL,NULL,NULL,NULL,NULL,'{"errand_id":"01MAQGGZKPRAQNECMHNAGETHRS-19.after_run","hook":"after_run"}');
INSERT INTO "events" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',21,1.79823289948459863656e+09,'run.finished',NULL,NULL,NULL,NULL,NULL,'{"code":"EEXEC","message":"1 of the 2 items of ''items'' failed; node ''items.1'' failed: the command exited with status 1","details":{"node":"items.1","exit_code":1,"stdout":"","stderr":"","failed":[1]}}','{"state":"failed","usage":{"input_tokens":0,"output_tokens":0,"cost_usd":0.0,"known_cost_usd":0.0,"estimated_cost_usd":0.0,"pricing":"reported"}}');
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',1,1.79823289988328504566e+09,'run.started',NULL,NULL,NULL,'{}',NULL,NULL,'{"keeper":"8dce3c0bace7b874"}');
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',2,1.79823289988328504566e+09,'node.started','first','01MAQGH0820XVFYNK766ZKVJ8B',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',3,1.79823289988328504566e+09,'node.started','busy','01MAQGH0820XVFYNK766ZKVJ8G',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',4,1.79823289991527533529e+09,'node.completed','first','01MAQGH0820XVFYNK766ZKVJ8B',1,'"1"',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',5,1.79823289991527533529e+09,'node.started','loop','01MAQGH0820XVFYNK766ZKVJ8C',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',6,1.79823289991562700268e+09,'node.expanded','loop','01MAQGH0820XVFYNK766ZKVJ8C',NULL,NULL,NULL,NULL,'{"max":3}');
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',7,1.79823289991562700268e+09,'node.started','loop.1','01MAQGH0820XVFYNK766ZKVJ8C',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',8,1.79823289991577053067e+09,'node.expanded','loop.1','01MAQGH0820XVFYNK766ZKVJ8C',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',9,1.79823289991577053067e+09,'node.started','loop.1/ask','01MAQGH091K46J7SY3714FBKTN',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',10,1.79823289992457103735e+09,'node.waiting','loop.1/ask','01MAQGH091K46J7SY3714FBKTN',1,'{"prompt":"Round 1?","schema":{"required":["done"]},"preview":"1"}',NULL,NULL,'{"attempt_id":"01MAQGH098JBCG2YF69JTZDJY9-9","on":"answer","seconds":null}');
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',11,1.79823290033164238932e+09,'push.kept','pushed.0','01MAQGH0820XVFYNK766ZKVJ8E',NULL,'{"kept":true}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',12,1.79823290059188103679e+09,'node.answered','loop.1/ask','01MAQGH091K46J7SY3714FBKTN',1,'{"done":false}',NULL,NULL,'{"approved":true,"comment":null}');
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',13,1.79823290059188103679e+09,'node.completed','loop.1/ask','01MAQGH091K46J7SY3714FBKTN',1,'{"done":false}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',14,1.79823290059498500821e+09,'node.completed','loop.1','01MAQGH0820XVFYNK766ZKVJ8C',1,'{"done":false}',NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',15,1.79823290059639668463e+09,'node.repeating','loop','01MAQGH0820XVFYNK766ZKVJ8C',NULL,NULL,NULL,NULL,'{"round":2,"delay":0.0}');
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',16,1.79823290059639668463e+09,'node.started','loop.2','01MAQGH0820XVFYNK766ZKVJ8C',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',17,1798232900.59664,'node.expanded','loop.2','01MAQGH0820XVFYNK766ZKVJ8C',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',18,1798232900.59664,'node.started','loop.2/ask','01MAQGH091K46J7SY3714FBKTN',1,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES('01MAQGH098JBCG2YF69JTZDJY9',19,1.79823290060056877135e+09,'node.waiting','loop.2/ask','01MAQGH091K46J7SY3714FBKTN',1,'{"prompt":"Round 2?","schema":{"required":["done"]},"preview":"1"}',NULL,NULL,'{"attempt_id":"01MAQGH098JBCG2YF69JTZDJY9-18","on":"answer","seconds":null}');
CREATE TABLE flows (
        id          TEXT PRIMARY KEY,
        name        TEXT NOT NULL UNIQUE,
        description TEXT NOT NULL,
        settings    TEXT NOT NULL,
        created_at  REAL NOT NULL,
        updated_at  REAL NOT NULL
    );
INSERT INTO "flows" VALUES('01MAQGGXMMYCHJ55ABKVFXX8QZ','draft','','{}',1.79823289717270946505e+09,1.79823289779118871689e+09);
INSERT INTO "flows" VALUES('01MAQGGYC4WCA2JZ5YCN4WJ4EH','ended','Every way for a node to end.','{"inputs":{"size":{"type":"integer","default":2000}},"hooks":{"after_run":"true"}}',1.79823289792432856556e+09,1.7982328987726445198e+09);
INSERT INTO "flows" VALUES('01MAQGH0820XVFYNK766ZKVJ8H','open','','{"budget":{"usd":5},"output":{"loop":"{{ nodes.loop.data }}","pushed":"{{ nodes.pushed.data }}","busy":"{{ nodes.busy.data }}"}}',1.79823289984271383282e+09,1.79823289988058567043e+09);
CREATE TABLE large_values (
        run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        digest BLOB NOT NULL,
        value  TEXT NOT NULL,
        UNIQUE (run_id, digest)
    );
INSERT INTO "large_values" VALUES('01MAQGGZ6ME12MSZDAC007PR7H',X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F','"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"');
INSERT INTO "large_values" VALUES('01MAQGGZKPRAQNECMHNAGETHRS',X'94BFE6F3D049C2F74B5506F7DB3325EAD9914E9063FC9E88274510A5AA70641F','"xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"');
CREATE TABLE nodes (
        position INTEGER PRIMARY KEY,
        flow_id  TEXT NOT NULL REFERENCES flows ON DELETE CASCADE,
        id       TEXT NOT NULL,
        label    TEXT NOT NULL,
        kind     TEXT NOT NULL,
        config   TEXT NOT NULL,
        UNIQUE (flow_id, label)
    );
INSERT INTO "nodes" VALUES(1,'01MAQGGXMMYCHJ55ABKVFXX8QZ','01MAQGGXT4Q9HY9JK89Y9CBBS2','a','exec','{"run":"true"}');
INSERT INTO "nodes" VALUES(2,'01MAQGGXMMYCHJ55ABKVFXX8QZ','01MAQGGY31SYPYJ5J7EHQ31TQJ','b','wait','{"duration":1}');
INSERT INTO "nodes" VALUES(3,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRN4','large','transform','{"transform":"template","template":"{{ ''x'' * inputs.size }}","cache":true}');
INSERT INTO "nodes" VALUES(4,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRN5','length','transform','{"transform":"jq_filter","filter":"length"}');
INSERT INTO "nodes" VALUES(5,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRN7','flaky','exec','{"run":"echo no >&2; exit 3","retry":{"max_attempts":2,"delay":0}}');
INSERT INTO "nodes" VALUES(6,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRN8','handler','transform','{"transform":"passthrough"}');
INSERT INTO "nodes" VALUES(7,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRNA','skipped','exec','{"run":"true"}');
INSERT INTO "nodes" VALUES(8,'01MAQGGYC4WCA2JZ5YCN4WJ4EH','01MAQGGYC3MXPBW701S6DZWRNC','items','exec','{"run":"read n; exit $n","for_each":[0,1]}');
INSERT INTO "nodes" VALUES(9,'01MAQGH0820XVFYNK766ZKVJ8H','01MAQGH0820XVFYNK766ZKVJ8B','first','exec','{"run":"echo first >> started; echo 1"}');
INSERT INTO "nodes" VALUES(10,'01MAQGH0820XVFYNK766ZKVJ8H','01MAQGH0820XVFYNK766ZKVJ8C','loop','flow','{"repeat":{"until":"data.done","max":3},"nodes":{"ask":{"kind":"gate","prompt":"Round {{ iteration }}?","schema":{"required":["done"]}}}}');
INSERT INTO "nodes" VALUES(11,'01MAQGH0820XVFYNK766ZKVJ8H','01MAQGH0820XVFYNK766ZKVJ8E','pushed','agent','{"agent":"external","for_each":["only"]}');
INSERT INTO "nodes" VALUES(12,'01MAQGH0820XVFYNK766ZKVJ8H','01MAQGH0820XVFYNK766ZKVJ8G','busy','exec','{"run":"echo busy >> started; until [ -e go ]; do sleep 0.02; done; echo $WHO"}');
CREATE TABLE plans (
        run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
        plan   TEXT NOT NULL
    );
INSERT INTO "plans" VALUES('01MAQGGZ6ME12MSZDAC007PR7H','{"flow_id":"01MAQGGYC4WCA2JZ5YCN4WJ4EH","flow_name":"ended","graph":{"steps":[{"id":"01MAQGGYC3MXPBW701S6DZWRN4","label":"large","kind":"transform","settings":{"transform":"template","template":"{{ ''x'' * inputs.size }}"},"policy":{"cache":{}},"reads":{"template":[["inputs","size"]]}},{"id":"01MAQGGYC3MXPBW701S6DZWRN5","label":"length","kind":"transform","settings":{"transform":"jq_filter","filter":"length"}},{"id":"01MAQGGYC3MXPBW701S6DZWRN7","label":"flaky","kind":"exec","settings":{"run":"echo no >&2; exit 3"},"policy":{"retry":{"max_attempts":2,"delay":0.0}},"traits":{"lane":"process"}},{"id":"01MAQGGYC3MXPBW701S6DZWRN8","label":"handler","kind":"transform","settings":{"transform":"passthrough"}},{"id":"01MAQGGYC3MXPBW701S6DZWRNA","label":"skipped","kind":"exec","settings":{"run":"true"},"traits":{"lane":"process"}},{"id":"01MAQGGYC3MXPBW701S6DZWRNC","label":"items","kind":"exec","settings":{"run":"read n; exit $n"},"policy":{"for_each":{"in":[0,1]}},"traits":{"lane":"process"}}],"edges":[{"id":"01MAQGGYC3MXPBW701S6DZWRN6","source":"large","target":"length","condition":"data != ''''"},{"id":"01MAQGGYC3MXPBW701S6DZWRN9","source":"flaky","target":"handler","trigger":"error"},{"id":"01MAQGGYC3MXPBW701S6DZWRNB","source":"flaky","target":"skipped"},{"id":"01MAQGGYC4WCA2JZ5YCN4WJ4EG","source":"length","target":"items"}],"reads":{"01MAQGGYC3MXPBW701S6DZWRN6":[["data"]]},"inputs":{"size":{"type":"integer","default":2000}}},"config":{},"hooks":{"after_run":"true"},"is_self_contained":true}');
INSERT INTO "plans" VALUES('01MAQGGZKPRAQNECMHNAGETHRS','{"flow_id":"01MAQGGYC4WCA2JZ5YCN4WJ4EH","flow_name":"ended","graph":{"steps":[{"id":"01MAQGGYC3MXPBW701S6DZWRN4","label":"large","kind":"transform","settings":{"transform":"template","template":"{{ ''x'' * inputs.size }}"},"policy":{"cache":{}},"reads":{"template":[["inputs","size"]]}},{"id":"01MAQGGYC3MXPBW701S6DZWRN5","label":"length","kind":"transform","settings":{"transform":"jq_filter","filter":"length"}},{"id":"01MAQGGYC3MXPBW701S6DZWRN7","label":"flaky","kind":"exec","settings":{"run":"echo no >&2; exit 3"},"policy":{"retry":{"max_attempts":2,"delay":0.0}},"traits":{"lane":"process"}},{"id":"01MAQGGYC3MXPBW701S6DZWRN8","label":"handler","kind":"transform","settings":{"transform":"passthrough"}},{"id":"01MAQGGYC3MXPBW701S6DZWRNA","label":"skipped","kind":"exec","settings":{"run":"true"},"traits":{"lane":"process"}},{"id":"01MAQGGYC3MXPBW701S6DZWRNC","label":"items","kind":"exec","settings":{"run":"read n; exit $n"},"policy":{"for_each":{"in":[0,1]}},"traits":{"lane":"process"}}],"edges":[{"id":"01MAQGGYC3MXPBW701S6DZWRN6","source":"large","target":"length","condition":"data != ''''"},{"id":"01MAQGGYC3MXPBW701S6DZWRN9","source":"flaky","target":"handler","trigger":"error"},{"id":"01MAQGGYC3MXPBW701S6DZWRNB","source":"flaky","target":"skipped"},{"id":"01MAQGGYC4WCA2JZ5YCN4WJ4EG","source":"length","target":"items"}],"reads":{"01MAQGGYC3MXPBW701S6DZWRN6":[["data"]]},"inputs":{"size":{"type":"integer","default":2000}}},"config":{},"hooks":{"after_run":"true"},"is_self_contained":true,"reuse":{"retried":["01MAQGGZ6ME12MSZDAC007PR7H"]}}');
INSERT INTO "plans" VALUES('01MAQGH098JBCG2YF69JTZDJY9','{"flow_id":"01MAQGH0820XVFYNK766ZKVJ8H","flow_name":"open","graph":{"steps":[{"id":"01MAQGH0820XVFYNK766ZKVJ8B","label":"first","kind":"exec","settings":{"run":"echo first >> started; echo 1"},"traits":{"lane":"process"}},{"id":"01MAQGH0820XVFYNK766ZKVJ8C","label":"loop","kind":"flow","settings":{},"policy":{"repeat":{"until":"data.done","max":3}},"traits":{"lane":"free"},"reads":{"repeat":[["data","done"]]},"subflow":0},{"id":"01MAQGH0820XVFYNK766ZKVJ8E","label":"pushed","kind":"agent","settings":{"agent":"external"},"policy":{"for_each":{"in":["only"]}},"traits":{"pushes":"anytime"}},{"id":"01MAQGH0820XVFYNK766ZKVJ8G","label":"busy","kind":"exec","settings":{"run":"echo busy >> started; until [ -e go ]; do sleep 0.02; done; echo $WHO"},"traits":{"lane":"process"}}],"edges":[{"id":"01MAQGH0820XVFYNK766ZKVJ8D","source":"first","target":"loop"},{"id":"01MAQGH0820XVFYNK766ZKVJ8F","source":"loop","target":"pushed"}],"output":{"loop":"{{ nodes.loop.data }}","pushed":"{{ nodes.pushed.data }}","busy":"{{ nodes.busy.data }}"},"reads":{"output":[["nodes","loop","data"],["nodes","pushed","data"],["nodes","busy","data"]]}},"config":{},"subflows":[{"steps":[{"id":"01MAQGH091K46J7SY3714FBKTN","label":"ask","kind":"gate","settings":{"prompt":"Round {{ iteration }}?"},"policy":{"schema":{"required":["done"]}},"traits":{"asks":true},"reads":{"prompt":[["iteration"]]}}],"edges":[],"inline":true}],"budget":{"usd":5.0}}');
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
INSERT INTO "runs" VALUES('01MAQGGZ6ME12MSZDAC007PR7H','01MAQGGYC4WCA2JZ5YCN4WJ4EH','failed',1.79823289882924604418e+09,1.79823289903693866727e+09);
INSERT INTO "runs" VALUES('01MAQGGZKPRAQNECMHNAGETHRS','01MAQGGYC4WCA2JZ5YCN4WJ4EH','failed',1.7982328991926369667e+09,1.79823289948459863656e+09);
INSERT INTO "runs" VALUES('01MAQGH098JBCG2YF69JTZDJY9','01MAQGH0820XVFYNK766ZKVJ8H','running',1.79823289988328504566e+09,NULL);
CREATE INDEX runs_of_flow ON runs (flow_id);
CREATE INDEX open_runs ON runs (flow_id) WHERE ended_at IS NULL;
CREATE INDEX cache_by_run ON cache (run_id);
CREATE INDEX receipts_by_age ON receipts (at);
COMMIT;
PRAGMA user_version = 1;
