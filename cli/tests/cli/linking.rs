//! `.cargo/config.toml` links the command statically and keeps it position-independent.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]

/// Field offsets and values of the ELF-64 format.
const TYPE_OFFSET: usize = 0x10;
const SEGMENT_TABLE_OFFSET: usize = 0x20;
const SEGMENT_COUNT_OFFSET: usize = 0x38;
const SEGMENT_HEADER_SIZE: usize = 0x38;
const ET_DYN: usize = 3;
const PT_INTERP: usize = 3;

#[test]
fn the_command_is_a_static_position_independent_executable() {
    let binary = std::fs::read(env!("CARGO_BIN_EXE_cryptyc")).unwrap();
    let read_field = |offset: usize, size: usize| {
        binary[offset..offset + size].iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte))
    };
    assert_eq!(read_field(TYPE_OFFSET, 2), ET_DYN);
    let needs_loader = (0..read_field(SEGMENT_COUNT_OFFSET, 2))
        .any(|index| read_field(read_field(SEGMENT_TABLE_OFFSET, 8) + index * SEGMENT_HEADER_SIZE, 4) == PT_INTERP);
    // `RUSTFLAGS` replaces the flags of the configuration file.
    let expects_static = option_env!("RUSTFLAGS").is_none() || cfg!(target_feature = "crt-static");
    assert_eq!(needs_loader, !expects_static);
}
