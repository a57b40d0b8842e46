#![no_main]

dagmir_fuzz::text_target!(ir);
