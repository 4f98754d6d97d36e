BEGIN TRANSACTION;
CREATE TABLE bide_chain_readings (
	presence_id TEXT NOT NULL, 
	network TEXT NOT NULL, 
	address TEXT NOT NULL, 
	block BIGINT NOT NULL, 
	read_at BIGINT NOT NULL, 
	holdings JSON NOT NULL, 
	CONSTRAINT bide_chain_readings_pk PRIMARY KEY (presence_id, network, address), 
	CONSTRAINT bide_chain_readings_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_chain_tokens (
	presence_id TEXT NOT NULL, 
	network TEXT NOT NULL, 
	address TEXT NOT NULL, 
	symbol TEXT NOT NULL, 
	folded_symbol TEXT NOT NULL, 
	decimals INTEGER NOT NULL, 
	CONSTRAINT bide_chain_tokens_pk PRIMARY KEY (presence_id, network, address), 
	CONSTRAINT bide_chain_tokens_presence_id_network_folded_symbol_uq UNIQUE (presence_id, network, folded_symbol), 
	CONSTRAINT bide_chain_tokens_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_events (
	presence_id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	type TEXT NOT NULL, 
	data JSON NOT NULL, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT bide_events_pk PRIMARY KEY (presence_id, number), 
	CONSTRAINT bide_events_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
INSERT INTO "bide_events" VALUES('eafe3f10efed9f9b8871d171',1,'memory','{"id": "5c4b1abb07a04f1ca1924cdbb86429ba", "tier": "standing", "change": "noted"}',1772445600000000);
INSERT INTO "bide_events" VALUES('eafe3f10efed9f9b8871d171',2,'intent','{"id": "in_6634fb4bcd5579e7", "change": "created"}',1772445600000000);
INSERT INTO "bide_events" VALUES('eafe3f10efed9f9b8871d171',3,'message','{"turn_id": "pay_723172ac6a59-held", "cause": "hold"}',1772445600000000);
INSERT INTO "bide_events" VALUES('eafe3f10efed9f9b8871d171',4,'needs_confirm','{"id": "pay_723172ac6a59"}',1772445600000000);
CREATE TABLE bide_intent_misses (
	presence_id TEXT NOT NULL, 
	missed BIGINT NOT NULL, 
	CONSTRAINT bide_intent_misses_pk PRIMARY KEY (presence_id), 
	CONSTRAINT bide_intent_misses_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_intent_runs (
	id TEXT NOT NULL, 
	presence_id TEXT NOT NULL, 
	intent_id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	edition INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	due_at BIGINT, 
	at BIGINT NOT NULL, 
	count BIGINT NOT NULL, 
	detail TEXT NOT NULL, 
	task TEXT NOT NULL, 
	CONSTRAINT bide_intent_runs_pk PRIMARY KEY (id), 
	CONSTRAINT bide_intent_runs_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE, 
	CONSTRAINT bide_intent_runs_intent_id_fk FOREIGN KEY(intent_id) REFERENCES bide_intents (id) ON DELETE CASCADE
);
CREATE TABLE bide_intents (
	id TEXT NOT NULL, 
	presence_id TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	"plan" JSON NOT NULL, 
	schedule JSON NOT NULL, 
	timezone TEXT NOT NULL, 
	scopes JSON NOT NULL, 
	status TEXT NOT NULL, 
	reason TEXT, 
	lane TEXT NOT NULL, 
	next_at BIGINT, 
	revision BIGINT NOT NULL, 
	edition INTEGER NOT NULL, 
	state JSON NOT NULL, 
	notes JSON NOT NULL, 
	runs BIGINT NOT NULL, 
	missed BIGINT NOT NULL, 
	failures INTEGER NOT NULL, 
	noticed BOOLEAN NOT NULL, 
	quiet BIGINT NOT NULL, 
	quiet_detail TEXT NOT NULL, 
	last_at BIGINT, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT bide_intents_pk PRIMARY KEY (id), 
	CONSTRAINT bide_intents_presence_id_folded_name_uq UNIQUE (presence_id, folded_name), 
	CONSTRAINT bide_intents_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
INSERT INTO "bide_intents" VALUES('in_6634fb4bcd5579e7','eafe3f10efed9f9b8871d171','stretch','{"name": "stretch", "schedule": "daily 10:01", "notify": "Stretch."}','{"text": "daily 10:01", "crons": ["1 10 * * *"], "first": null, "seconds": null}','UTC','["talk"]','active',NULL,'clock',1772445660000000,0,0,'{}','{}',0,0,0,0,0,'',NULL,1772445600000000);
CREATE TABLE bide_keys (
	id TEXT NOT NULL, 
	presence_id TEXT NOT NULL, 
	name TEXT, 
	scopes JSON NOT NULL, 
	digest TEXT NOT NULL, 
	old_digest TEXT, 
	rotated_at BIGINT, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	CONSTRAINT bide_keys_pk PRIMARY KEY (id), 
	CONSTRAINT bide_keys_digest_uq UNIQUE (digest), 
	CONSTRAINT bide_keys_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_memory_journal (
	scope TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	note_ids TEXT NOT NULL, 
	turn_ids TEXT NOT NULL, 
	CONSTRAINT bide_memory_journal_pk PRIMARY KEY (scope, revision)
);
INSERT INTO "bide_memory_journal" VALUES('eafe3f10efed9f9b8871d171',1,'["5c4b1abb07a04f1ca1924cdbb86429ba"]','[]');
INSERT INTO "bide_memory_journal" VALUES('eafe3f10efed9f9b8871d171',2,'[]','["pay_723172ac6a59-held"]');
INSERT INTO "bide_memory_journal" VALUES('eafe3f10efed9f9b8871d171',3,'[]','["msg_2ff6df3937fd5536614d5b29"]');
INSERT INTO "bide_memory_journal" VALUES('eafe3f10efed9f9b8871d171',4,'[]','["msg_9ee1244334db81efc63beac1"]');
CREATE TABLE bide_memory_marks (
	scope TEXT NOT NULL, 
	id TEXT NOT NULL, 
	import_id TEXT, 
	CONSTRAINT bide_memory_marks_pk PRIMARY KEY (scope, id)
);
CREATE TABLE bide_memory_notes (
	scope TEXT NOT NULL, 
	id TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	"key" TEXT NOT NULL, 
	content TEXT NOT NULL, 
	tier TEXT NOT NULL, 
	pin TEXT, 
	memory_type TEXT NOT NULL, 
	importance DOUBLE NOT NULL, 
	tags TEXT NOT NULL, 
	metadata TEXT NOT NULL, 
	mentions BIGINT NOT NULL, 
	origin TEXT NOT NULL, 
	role TEXT NOT NULL, 
	speaker TEXT, 
	sources TEXT NOT NULL, 
	related_memory_ids TEXT NOT NULL, 
	gist BOOLEAN NOT NULL, 
	asked TEXT NOT NULL, 
	position BIGINT, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	said_at BIGINT NOT NULL, 
	timer_from BIGINT NOT NULL, 
	expires_at BIGINT, 
	left_at BIGINT, 
	left_from TEXT, 
	exit TEXT, 
	reason TEXT, 
	ended_at BIGINT, 
	successor TEXT, 
	import_id TEXT, 
	unmatched BOOLEAN NOT NULL, 
	tokens BIGINT NOT NULL, 
	fingerprint BIGINT, 
	vector BLOB, 
	CONSTRAINT bide_memory_notes_pk PRIMARY KEY (scope, id)
);
INSERT INTO "bide_memory_notes" VALUES('eafe3f10efed9f9b8871d171','5c4b1abb07a04f1ca1924cdbb86429ba',1,'founding','Be honest.','standing',NULL,'operational',1.0,'[]','{}',1,'owner','user',NULL,'[]','[]',0,'',NULL,1772445600000000,1772445600000000,1772445600000000,1772445600000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,3,758626942622181698,X'');
CREATE TABLE bide_memory_previews (
	scope TEXT NOT NULL, 
	id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	basis TEXT NOT NULL, 
	policy TEXT NOT NULL, 
	CONSTRAINT bide_memory_previews_pk PRIMARY KEY (scope, id)
);
CREATE TABLE bide_memory_scopes (
	scope TEXT NOT NULL, 
	settings TEXT NOT NULL, 
	epoch TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	notes_revision BIGINT NOT NULL, 
	erasures BIGINT NOT NULL, 
	last_seq BIGINT NOT NULL, 
	live_tokens BIGINT NOT NULL, 
	fixed_tokens BIGINT NOT NULL, 
	bin_tokens BIGINT NOT NULL, 
	failures BIGINT NOT NULL, 
	retry_at BIGINT, 
	last_error TEXT, 
	due_at BIGINT, 
	CONSTRAINT bide_memory_scopes_pk PRIMARY KEY (scope)
);
INSERT INTO "bide_memory_scopes" VALUES('eafe3f10efed9f9b8871d171','{"fade_days": 7, "bin_days": 90, "budget_tokens": 100000, "recent_tokens": 32000, "recent_hours": 24, "always_remember": ["name", "allergies", "medication"], "timezone": "UTC", "policy": {"max_memories": null, "min_score_to_keep": 0.2, "merge_duplicates": true, "stale_after_days": 180, "preserve_memory_types": ["operational", "preference"], "preserve_tags": []}}','7a6908638c2d418fb0868d16343a8804',4,1,0,4,3,3,0,0,NULL,NULL,0);
CREATE TABLE bide_memory_sources (
	scope TEXT NOT NULL, 
	turn_id TEXT NOT NULL, 
	note_id TEXT NOT NULL, 
	CONSTRAINT bide_memory_sources_pk PRIMARY KEY (scope, turn_id, note_id)
);
CREATE TABLE bide_memory_turns (
	scope TEXT NOT NULL, 
	id TEXT NOT NULL, 
	seq BIGINT NOT NULL, 
	conversation TEXT NOT NULL, 
	exchange BIGINT NOT NULL, 
	reply_to TEXT, 
	stage TEXT NOT NULL, 
	role TEXT NOT NULL, 
	speaker TEXT, 
	origin TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	stored_at BIGINT NOT NULL, 
	left_at BIGINT, 
	cleared BOOLEAN NOT NULL, 
	crashes BIGINT NOT NULL, 
	import_id TEXT, 
	tokens BIGINT NOT NULL, 
	text TEXT NOT NULL, 
	asked TEXT NOT NULL, 
	claims TEXT NOT NULL, 
	payload TEXT NOT NULL, 
	vector BLOB, 
	CONSTRAINT bide_memory_turns_pk PRIMARY KEY (scope, id)
);
INSERT INTO "bide_memory_turns" VALUES('eafe3f10efed9f9b8871d171','pay_723172ac6a59-held',2,'',2,NULL,'read','assistant',NULL,'presence',1772445600000000,1772445600000000,NULL,0,0,NULL,50,'Held for your answer: send 60 USDC to my safe (0xC5539D7861aBB93d6E7E439Abe32e9B8ace061Ca). 60 USDC is over 50 USDC, above which the policy asks. Answer with `bide confirm pay_723172ac6a59` within 1h.','','[]','null',X'04AC3B2405AA3923D611ACA4122FEB28AFA1842FEC21EAAEED2B2EA5ABA8F21FB2A52DA8B8AE6F2D9EA935A3CD99CC2627253EA9C324092D97AADE2547A46BA60B1147ACA925E7A28DAC98AD7BA5A3A574A91EA605AAB728CBAA461CB726D72E132C2620192C75280DA7F62582A65C99BD2AD8A78A28982B2EA282A37AABD2A4B39AB9AA46AD08288EA60FA536ABD2ACE7A0A69F272DBFA33B2687AAD22B2FAC902103A913211893C52B78A5F02B7729A22ED6A8A5287C28B423D39F771A249E3A9A992B4BAF2325D82C01ACD1AA8DA08B26049DEC9FC12E8D24692D2BAC2D280E2464209DA80B2935AE37A8A32B50AE6F9FD7244AA269AB1FADBCA98A2C0000D5A90527D12849B057A936930622982A202817A822A8F9AA9B2C0C2A72AF04A86924672D0717F82C61A678A9F12DA89A6D227426CDABD7A50E2EA82257AC7B2ABF2ABCA9A69E3126039E361C21AE892A64A2FFA03B28F3294726272CE99CB824EEA2AD20EFAB98A422AED412B2A975AC75A10F29F6A42BA38221819224289F2026A5E029D5AF86A09EA73721B0AA262B892CE5230BA833A832286129652BDDA33DAC84A6C92AD42B651DD991E0A99F2D21A94E2C2DAC1DB0F4221C2B8B2B008029A6292AAAA9ED2B65A9FAA51224F82E532CB327299A4D249F2404A96AA557AD8624879CE89E3B2BE01B79A4CBACC830D528A698D2A827A56524A128A915342193A6E62EEDADF4A8B72A91A9122C1C2AFB28C5ACB1AC7A2BBAA467AC6A23A5A5D4AA30A3AFA380AB8528832A94ABB324422CA1A2A12BD2A3CB28F72C001FE526CC292A2C24A32F9A3330FCAA3D20242557A42DAA592E80A5582832A19B2AC02C85A8658D3FA597272E2DC2A4D2A345AC849AC8256EAD74AAAA23F1A840A40180361C6B28582CA426A6239028A8AD33A91DAD75A01E2DFB2783A475AE1EAFB3AE7D19702B7FAA90A6E71F3799F7A731A93CA372A1FB2BE731D9A861A5A1AB33AD65AE692532298D2A8728CBA68F1E40A9371CB1A848AA45AA532AEE2A25B0A3A6452A0EACD0278A9BD321972C95246CA6B8ACD3AA7CA96029AFA240ABA0AA40A9');
INSERT INTO "bide_memory_turns" VALUES('eafe3f10efed9f9b8871d171','msg_2ff6df3937fd5536614d5b29',3,'',3,NULL,'open','user',NULL,'owner',1772445600000000,1772445600000000,NULL,0,0,NULL,2,'first','','[]','null',NULL);
INSERT INTO "bide_memory_turns" VALUES('eafe3f10efed9f9b8871d171','msg_9ee1244334db81efc63beac1',4,'',4,NULL,'open','user',NULL,'owner',1772445600000000,1772445600000000,NULL,0,0,NULL,2,'second','','[]','null',NULL);
CREATE TABLE bide_memory_undo (
	scope TEXT NOT NULL, 
	batch_id TEXT NOT NULL, 
	note_id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	"before" TEXT, 
	"after" TEXT, 
	CONSTRAINT bide_memory_undo_pk PRIMARY KEY (scope, batch_id, note_id)
);
CREATE TABLE bide_payments (
	position INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	presence_id TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	source TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	action JSON NOT NULL, 
	terms JSON, 
	purpose TEXT, 
	rule TEXT, 
	reason TEXT, 
	kind TEXT NOT NULL, 
	wei TEXT, 
	usdc TEXT, 
	fee_bound TEXT NOT NULL, 
	fee TEXT NOT NULL, 
	received TEXT, 
	step TEXT, 
	tx TEXT, 
	block BIGINT, 
	signature TEXT, 
	ref TEXT, 
	digest TEXT, 
	root_id TEXT, 
	turn_id TEXT, 
	intent_id TEXT, 
	permission_id TEXT, 
	resume_scopes JSON, 
	announce BOOLEAN NOT NULL, 
	approved BOOLEAN, 
	answer_ref TEXT, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	missed_at BIGINT, 
	settled_at BIGINT, 
	CONSTRAINT bide_payments_pk PRIMARY KEY (position), 
	CONSTRAINT bide_payments_id_uq UNIQUE (id), 
	CONSTRAINT bide_payments_presence_id_ref_uq UNIQUE (presence_id, ref), 
	CONSTRAINT bide_payments_presence_id_answer_ref_uq UNIQUE (presence_id, answer_ref), 
	CONSTRAINT bide_payments_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
INSERT INTO "bide_payments" VALUES(1,'pay_723172ac6a59','eafe3f10efed9f9b8871d171',0,'held','request','0x153052fdc52068A5db75e9a25828cBc62AD93db5','{"kind": "transfer", "amount": ["60000000", [845313370, "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "USDC", 6]], "to": "0xC5539D7861aBB93d6E7E439Abe32e9B8ace061Ca", "to_name": "my safe", "fee": "73652726764550"}',NULL,NULL,'confirm_over','60 USDC is over 50 USDC, above which the policy asks.','transfer',NULL,'60000000','73652726764550','0',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,1772445600000000,1772449200000000,NULL,NULL);
CREATE TABLE bide_presences (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	folded_name TEXT NOT NULL, 
	preferences JSON NOT NULL, 
	routes JSON NOT NULL, 
	last_event BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	compacted_at BIGINT NOT NULL, 
	CONSTRAINT bide_presences_pk PRIMARY KEY (id), 
	CONSTRAINT bide_presences_folded_name_uq UNIQUE (folded_name)
);
INSERT INTO "bide_presences" VALUES('eafe3f10efed9f9b8871d171','Ada','ada','{"call_me": null, "tone": null, "language": null, "initiative": "normal", "daily_tokens": 500000}','{"chat": {"model": "scripted", "base_url": "http://model.invalid/v1", "effort": null, "context": null}}',4,1772445600000000,1772445600000000);
CREATE TABLE bide_push_deliveries (
	target_id TEXT NOT NULL, 
	event BIGINT NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT NOT NULL, 
	in_hand BOOLEAN NOT NULL, 
	CONSTRAINT bide_push_deliveries_pk PRIMARY KEY (target_id, event), 
	CONSTRAINT bide_push_deliveries_target_id_fk FOREIGN KEY(target_id) REFERENCES bide_push_targets (id) ON DELETE CASCADE
);
CREATE TABLE bide_push_targets (
	id TEXT NOT NULL, 
	presence_id TEXT NOT NULL, 
	service TEXT NOT NULL, 
	name TEXT, 
	brief BOOLEAN NOT NULL, 
	last_event BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	sent_at BIGINT, 
	error TEXT, 
	reported BOOLEAN NOT NULL, 
	CONSTRAINT bide_push_targets_pk PRIMARY KEY (id), 
	CONSTRAINT bide_push_targets_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_requests (
	id TEXT NOT NULL, 
	presence_id TEXT, 
	worker TEXT NOT NULL, 
	attempt TEXT NOT NULL, 
	atomic BOOLEAN NOT NULL, 
	wordless BOOLEAN NOT NULL, 
	erased BOOLEAN NOT NULL, 
	digest TEXT, 
	status INTEGER, 
	size INTEGER NOT NULL, 
	created_at BIGINT NOT NULL, 
	sealed TEXT, 
	CONSTRAINT bide_requests_pk PRIMARY KEY (id), 
	CONSTRAINT bide_requests_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_schema_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT bide_schema_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "bide_schema_version" VALUES('0007');
CREATE TABLE bide_spaces (
	presence_id TEXT NOT NULL, 
	hosts JSON NOT NULL, 
	limits JSON NOT NULL, 
	CONSTRAINT bide_spaces_pk PRIMARY KEY (presence_id), 
	CONSTRAINT bide_spaces_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_steps (
	stimulus_id TEXT NOT NULL, 
	step TEXT NOT NULL, 
	result JSON NOT NULL, 
	CONSTRAINT bide_steps_pk PRIMARY KEY (stimulus_id, step), 
	CONSTRAINT bide_steps_stimulus_id_fk FOREIGN KEY(stimulus_id) REFERENCES bide_stimuli (id) ON DELETE CASCADE
);
CREATE TABLE bide_stimuli (
	position INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	presence_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	turn_id TEXT NOT NULL, 
	intent_id TEXT, 
	status TEXT NOT NULL, 
	lease INTEGER NOT NULL, 
	scopes JSON NOT NULL, 
	allow_act BOOLEAN NOT NULL, 
	digest TEXT, 
	masked JSON NOT NULL, 
	recalled JSON, 
	outcome JSON, 
	error JSON, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT bide_stimuli_pk PRIMARY KEY (position), 
	CONSTRAINT bide_stimuli_id_uq UNIQUE (id), 
	CONSTRAINT bide_stimuli_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
INSERT INTO "bide_stimuli" VALUES(1,'msg_2ff6df3937fd5536614d5b29','eafe3f10efed9f9b8871d171','message','msg_2ff6df3937fd5536614d5b29',NULL,'waiting',1,'["admin"]',0,NULL,'[]',NULL,NULL,NULL,1772445600000000);
INSERT INTO "bide_stimuli" VALUES(2,'msg_9ee1244334db81efc63beac1','eafe3f10efed9f9b8871d171','message','msg_9ee1244334db81efc63beac1',NULL,'waiting',0,'["admin"]',0,NULL,'[]',NULL,NULL,NULL,1772445600000000);
CREATE TABLE bide_transactions (
	payment_id TEXT NOT NULL, 
	step TEXT NOT NULL, 
	attempt INTEGER NOT NULL, 
	cancels BOOLEAN NOT NULL, 
	nonce BIGINT NOT NULL, 
	draft JSON NOT NULL, 
	hash TEXT NOT NULL, 
	raw TEXT NOT NULL, 
	signed_at BIGINT NOT NULL, 
	CONSTRAINT bide_transactions_pk PRIMARY KEY (payment_id, step, attempt), 
	CONSTRAINT bide_transactions_payment_id_fk FOREIGN KEY(payment_id) REFERENCES bide_payments (id) ON DELETE CASCADE
);
CREATE TABLE bide_usage (
	presence_id TEXT NOT NULL, 
	day TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	calls BIGINT NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	CONSTRAINT bide_usage_pk PRIMARY KEY (presence_id, day, purpose), 
	CONSTRAINT bide_usage_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
CREATE TABLE bide_wallet_keys (
	presence_id TEXT NOT NULL, 
	address TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	keystore JSON NOT NULL, 
	next_nonce BIGINT NOT NULL, 
	last_tx TEXT, 
	last_tx_at BIGINT, 
	exported BOOLEAN NOT NULL, 
	ref TEXT, 
	CONSTRAINT bide_wallet_keys_pk PRIMARY KEY (presence_id, address), 
	CONSTRAINT bide_wallet_keys_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
INSERT INTO "bide_wallet_keys" VALUES('eafe3f10efed9f9b8871d171','0x153052fdc52068A5db75e9a25828cBc62AD93db5',0,'{"address": "153052fdc52068A5db75e9a25828cBc62AD93db5", "crypto": {"cipher": "aes-128-ctr", "cipherparams": {"iv": "37eeadb392d99f431350376a06eb05fe"}, "ciphertext": "2657cfac081d32e537eed7c80fa72c8b3b282232e141f0bbb7a87e40a72cfdad", "kdf": "pbkdf2", "kdfparams": {"c": 256, "dklen": 32, "prf": "hmac-sha256", "salt": "a672cd231ea5bbcb660d7db33be1f6a6"}, "mac": "64bdc01de95d47c7cc344e65b6112994cd1ab683ad0d2352a93ba77ac2f66e38"}, "id": "41cc7718-4802-49ae-8d63-38ab731b5f57", "version": 3}',0,NULL,NULL,0,NULL);
CREATE TABLE bide_wallets (
	presence_id TEXT NOT NULL, 
	network TEXT NOT NULL, 
	rpc_url TEXT, 
	address TEXT NOT NULL, 
	policy JSON, 
	frozen BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	CONSTRAINT bide_wallets_pk PRIMARY KEY (presence_id), 
	CONSTRAINT bide_wallets_presence_id_fk FOREIGN KEY(presence_id) REFERENCES bide_presences (id) ON DELETE CASCADE
);
INSERT INTO "bide_wallets" VALUES('eafe3f10efed9f9b8871d171','devnet','http://127.0.0.1:41943','0x153052fdc52068A5db75e9a25828cBc62AD93db5','{"per_tx_cap": "400 USDC", "daily_cap": "1000 USDC", "confirm_over": "50 USDC", "allow": ["transfer", "swap", "approve", "sign"], "allowlist": ["uniswap"], "deny": ["approve:unlimited"], "payees": {"my safe": "0xC5539D7861aBB93d6E7E439Abe32e9B8ace061Ca"}, "max_slippage": "0.5%", "daily_fee_cap": "0.02 ETH", "max_price_deviation": "3%", "hold_expires": "1h"}',0,1772445600000000);
CREATE TABLE bide_workers (
	id TEXT NOT NULL, 
	host TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	shared TEXT NOT NULL, 
	seen DOUBLE NOT NULL, 
	CONSTRAINT bide_workers_pk PRIMARY KEY (id)
);
CREATE INDEX bide_memory_scopes_due_ix ON bide_memory_scopes (due_at);
CREATE INDEX bide_memory_notes_age_ix ON bide_memory_notes (scope, tier, updated_at);
CREATE INDEX bide_memory_notes_bin_ix ON bide_memory_notes (scope, left_at) WHERE left_at IS NOT NULL;
CREATE INDEX bide_memory_notes_expiry_ix ON bide_memory_notes (scope, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX bide_memory_notes_importance_ix ON bide_memory_notes (scope, tier, importance);
CREATE INDEX bide_memory_notes_key_ix ON bide_memory_notes (scope, "key");
CREATE UNIQUE INDEX bide_memory_notes_live_key_uq ON bide_memory_notes (scope, "key") WHERE left_at IS NULL;
CREATE INDEX bide_memory_notes_pin_ix ON bide_memory_notes (scope, pin) WHERE pin IS NOT NULL;
CREATE INDEX bide_memory_notes_successor_ix ON bide_memory_notes (scope, successor) WHERE successor IS NOT NULL;
CREATE INDEX bide_memory_notes_twin_ix ON bide_memory_notes (scope, fingerprint, seq) WHERE fingerprint IS NOT NULL;
CREATE INDEX bide_memory_notes_unembedded_ix ON bide_memory_notes (scope, seq) WHERE vector IS NULL AND left_at IS NULL;
CREATE INDEX bide_memory_notes_unmatched_ix ON bide_memory_notes (scope, seq) WHERE unmatched = TRUE;
CREATE INDEX bide_memory_turns_age_ix ON bide_memory_turns (scope, stage, at, seq);
CREATE INDEX bide_memory_turns_bin_ix ON bide_memory_turns (scope, left_at) WHERE left_at IS NOT NULL;
CREATE INDEX bide_memory_turns_order_ix ON bide_memory_turns (scope, conversation, exchange, seq);
CREATE INDEX bide_memory_turns_queue_ix ON bide_memory_turns (scope, stage, exchange, seq);
CREATE INDEX bide_memory_turns_unread_ix ON bide_memory_turns (scope) WHERE stage = 'unread';
CREATE INDEX bide_memory_undo_age_ix ON bide_memory_undo (scope, at);
CREATE INDEX bide_stimuli_presence_id_position_ix ON bide_stimuli (presence_id, position);
CREATE INDEX bide_stimuli_status_presence_id_position_ix ON bide_stimuli (status, presence_id, position);
CREATE INDEX bide_keys_old_digest_ix ON bide_keys (old_digest);
CREATE INDEX bide_payments_presence_id_intent_id_kind_position_ix ON bide_payments (presence_id, intent_id, kind, position);
CREATE INDEX bide_payments_presence_id_permission_id_ix ON bide_payments (presence_id, permission_id);
CREATE INDEX bide_payments_presence_id_position_ix ON bide_payments (presence_id, position);
CREATE INDEX bide_payments_status_presence_id_settled_at_ix ON bide_payments (status, presence_id, settled_at);
CREATE INDEX bide_push_targets_presence_id_ix ON bide_push_targets (presence_id);
CREATE INDEX bide_intents_status_next_at_ix ON bide_intents (status, next_at);
CREATE INDEX bide_intent_runs_presence_id_at_ix ON bide_intent_runs (presence_id, at);
CREATE INDEX bide_intent_runs_status_ix ON bide_intent_runs (status);
CREATE INDEX bide_intent_runs_intent_id_number_ix ON bide_intent_runs (intent_id, number);
CREATE INDEX bide_requests_presence_id_ix ON bide_requests (presence_id);
COMMIT;
