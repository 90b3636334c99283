//! Replaces the `wasm-bindgen` command, which is slow to install and must match the crate's version exactly.

use anyhow::bail;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> anyhow::Result<()> {
    let [_, module, output_directory] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        bail!("usage: cryptyc-bindgen MODULE.wasm OUTPUT_DIRECTORY");
    };
    Bindgen::new()
        .input_path(module)
        .out_name("cryptyc")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(output_directory)
}
