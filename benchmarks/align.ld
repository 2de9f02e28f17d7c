/* rustc gives each function a section of its own, named after its symbol. */
SECTIONS { .text.aligned : SUBALIGN(64) { *(.text._ZN* .text._R*) } } INSERT BEFORE .text;
