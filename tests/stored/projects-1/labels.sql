PRAGMA application_id = 1651472503;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE entries (
    action TEXT NOT NULL, value TEXT NOT NULL, id TEXT, text TEXT, fields TEXT, drawn TEXT,
    sheet TEXT, who TEXT NOT NULL, time TEXT NOT NULL, change INTEGER NOT NULL,
    number INTEGER PRIMARY KEY
);
INSERT INTO "entries" VALUES('start','[]',NULL,NULL,NULL,NULL,NULL,'Ann','2026-12-30T03:42:38+00:00',1,1);
INSERT INTO "entries" VALUES('class','["delivery", ""]',NULL,NULL,NULL,NULL,NULL,'Ann','2026-12-30T03:42:38+00:00',1,2);
INSERT INTO "entries" VALUES('class','["refund", ""]',NULL,NULL,NULL,NULL,NULL,'Ann','2026-12-30T03:42:38+00:00',1,3);
INSERT INTO "entries" VALUES('label','["delivery"]','rc34ddb857c34','Where is my parcel?',NULL,'chosen','0a8f8ef232f97d0579e1b12ee9b400e1','Ann','2026-12-30T03:42:38+00:00',1,4);
INSERT INTO "entries" VALUES('skip','[]','rf0e4c2f76c58','asdf',NULL,'random',NULL,'Ann','2026-12-30T03:42:43+00:00',2,5);
INSERT INTO "entries" VALUES('label','["delivery"]','r2f44f121e0eb','Rückerstattung, bitte',NULL,'random',NULL,'Ann','2026-12-30T03:42:43+00:00',3,6);
INSERT INTO "entries" VALUES('label','["refund"]','r2f44f121e0eb','Rückerstattung, bitte',NULL,'random',NULL,'Bo','2026-12-30T03:42:44+00:00',4,7);
INSERT INTO "entries" VALUES('label','["refund"]','rc74a44f17fec','My money back',NULL,'random',NULL,'Ann','2026-12-30T03:42:44+00:00',5,8);
INSERT INTO "entries" VALUES('draw','[]','r06d5d7401a5f','The courier is late',NULL,'random',NULL,'Ann','2026-12-30T03:42:44+00:00',6,9);
INSERT INTO "entries" VALUES('undo','[5]',NULL,NULL,NULL,NULL,NULL,'Ann','2026-12-30T03:42:44+00:00',7,10);
INSERT INTO "entries" VALUES('class','["other", "anything else"]',NULL,NULL,NULL,NULL,NULL,'Ann','2026-12-30T03:42:44+00:00',8,11);
INSERT INTO "entries" VALUES('rename','["delivery", "shipping"]',NULL,NULL,NULL,NULL,NULL,'Ann','2026-12-30T03:42:45+00:00',9,12);
CREATE TRIGGER no_update BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'only append'); END;
CREATE TRIGGER no_delete BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'only append'); END;
COMMIT;
