//! `cryptyc fmt`, and its effect on files.

use std::fs;

use crate::sandbox::Sandbox;

const UNFORMATTED: &str = "tag  a,b ; // kept";
const FORMATTED: &str = "tag a, b; // kept\n";

#[test]
fn check_reports_and_a_plain_run_rewrites() {
    let sandbox = Sandbox::new();
    sandbox.write("directory/deep/unformatted.cry", UNFORMATTED);
    sandbox.write("directory/formatted.cry", FORMATTED);
    let modified = || fs::metadata(sandbox.resolve_path("directory/formatted.cry")).unwrap().modified().unwrap();
    let before = modified();

    assert_eq!(
        sandbox.run("fmt --check directory").assert_status(1).stdout,
        "directory/deep/unformatted.cry: not formatted\n"
    );
    assert_eq!(fs::read_to_string(sandbox.resolve_path("directory/deep/unformatted.cry")).unwrap(), UNFORMATTED);
    sandbox.run("fmt directory").assert_status(0).assert_stderr("unformatted.cry: formatted");
    assert_eq!(fs::read_to_string(sandbox.resolve_path("directory/deep/unformatted.cry")).unwrap(), FORMATTED);
    assert_eq!(sandbox.run("fmt --check directory").assert_status(0).stdout, "");
    assert_eq!(modified(), before);
    assert_eq!(fs::read_dir(sandbox.resolve_path("directory/deep")).unwrap().count(), 1, "no temporary file is left");
}

#[test]
fn standard_input_is_printed() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run_with_stdin(UNFORMATTED, "fmt -").assert_status(0).stdout, FORMATTED);
    assert_eq!(sandbox.run_with_stdin(FORMATTED, "fmt -").assert_status(0).stdout, FORMATTED);
    sandbox.run_with_stdin(UNFORMATTED, "fmt --check -").assert_status(1).assert_stdout("not formatted");
    assert_eq!(sandbox.run_with_stdin("tag ;", "fmt -").assert_status(2).stdout, "");
}

#[test]
fn a_syntax_error_skips_only_its_own_file() {
    let sandbox = Sandbox::new();
    sandbox.write("unformatted.cry", "import   absent; term t = unknown;");
    let broken = fs::read(sandbox.resolve_path("broken.cry")).unwrap();
    let output = sandbox.run("fmt broken.cry missing.cry unformatted.cry").assert_status(2);
    output
        .assert_stderr("broken.cry:2:6")
        .assert_stderr("broken.cry: unchanged")
        .assert_stderr("cannot read `missing.cry`");
    assert_eq!(fs::read(sandbox.resolve_path("broken.cry")).unwrap(), broken);
    assert_eq!(
        fs::read_to_string(sandbox.resolve_path("unformatted.cry")).unwrap(),
        "import absent;\nterm t = unknown;\n"
    );
}

#[test]
fn bytes_that_do_not_decode_are_written_back() {
    let sandbox = Sandbox::new();
    sandbox.write("latin.cry", b"tag a ; // caf\xe9\r\n");
    sandbox.run("fmt latin.cry").assert_status(0);
    assert_eq!(fs::read(sandbox.resolve_path("latin.cry")).unwrap(), b"tag a; // caf\xe9\r\n");
}

#[cfg(unix)]
#[test]
fn a_file_is_replaced_atomically_and_keeps_its_mode_and_link() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::new();
    for (name, mode) in [("real/shared.cry", 0o640), ("locked.cry", 0o444)] {
        sandbox.write(name, UNFORMATTED);
        fs::set_permissions(sandbox.resolve_path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    sandbox.link("link.cry", "real/shared.cry");
    let reader = fs::File::open(sandbox.resolve_path("link.cry")).unwrap();

    sandbox.run("fmt link.cry").assert_status(0);
    assert!(sandbox.resolve_path("link.cry").is_symlink());
    assert_eq!(fs::read_to_string(sandbox.resolve_path("real/shared.cry")).unwrap(), FORMATTED);
    assert_eq!(fs::metadata(sandbox.resolve_path("real/shared.cry")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(std::io::read_to_string(reader).unwrap(), UNFORMATTED, "whoever had it open still reads the old file");

    sandbox.run("fmt locked.cry").assert_status(2).assert_stderr("read-only");
    assert_eq!(fs::read_to_string(sandbox.resolve_path("locked.cry")).unwrap(), UNFORMATTED);
}

#[test]
fn one_stray_line_ending_does_not_convert_the_file() {
    let sandbox = Sandbox::new();
    for (ending, stray) in [("\n", "\r"), ("\n", "\r\n"), ("\r\n", "\r"), ("\r\n", "\n")] {
        // A carriage return with text before it on its line could hide that text, and is a syntax error.
        let text = format!("{stray}tag a;{ending}tag b;{ending}");
        assert_eq!(sandbox.run_with_stdin(&text, "fmt -").assert_status(0).stdout, text[stray.len()..], "{text:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_given_directory_is_reported_and_not_followed() {
    let sandbox = Sandbox::new();
    ["outside/a.cry", "inside/.hidden/b.cry"].iter().for_each(|name| sandbox.write(name, UNFORMATTED));
    sandbox.link("inside/file.cry", "../outside/a.cry");
    sandbox.link("inside/directory", "../outside");
    sandbox.link("inside/internal.cry", ".hidden/b.cry");
    let output = sandbox.run("fmt inside").assert_status(0);
    output
        .assert_stderr("inside/file.cry: skipped, since it links outside `inside`")
        .assert_stderr("inside/directory: skipped");
    let contents =
        ["outside/a.cry", "inside/.hidden/b.cry"].map(|name| fs::read_to_string(sandbox.resolve_path(name)).unwrap());
    assert_eq!(contents, [UNFORMATTED, FORMATTED]);
}

/// Encodes a POSIX ACL as Linux stores it: the owner may write, user 12345 has `permissions`, and nobody else has any.
#[cfg(target_os = "linux")]
fn encode_acl(permissions: u16) -> Vec<u8> {
    const NO_ID: u32 = u32::MAX;
    let (version, owner, user, group, mask, other) = (2_u32, 1_u16, 2, 4, 0x10, 0x20);
    let entries = [
        (owner, 6, NO_ID),
        (user, permissions, 12345),
        (group, 0, NO_ID),
        (mask, permissions, NO_ID),
        (other, 0, NO_ID),
    ];
    let encode = |(tag, permissions, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &permissions.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    version.to_le_bytes().into_iter().chain(entries.into_iter().flat_map(encode)).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_keeps_its_acl_and_extended_attributes_and_inherits_none() {
    const ACL: &str = "system.posix_acl_access";
    let sandbox = Sandbox::new();
    let [with_acl, without_acl] = ["shared/with.cry", "shared/without.cry"].map(|name| {
        sandbox.write(name, UNFORMATTED);
        sandbox.resolve_path(name)
    });
    xattr::set(&with_acl, ACL, &encode_acl(4)).expect("the temporary directory supports ACLs");
    xattr::set(&with_acl, "user.note", b"kept").unwrap();
    xattr::set(sandbox.resolve_path("shared"), "system.posix_acl_default", &encode_acl(6)).unwrap();

    sandbox.run("fmt shared").assert_status(0);
    assert_eq!([&with_acl, &without_acl].map(|path| fs::read_to_string(path).unwrap()), [FORMATTED; 2]);
    assert_eq!(xattr::get(&with_acl, ACL).unwrap(), Some(encode_acl(4)));
    assert_eq!(xattr::get(&with_acl, "user.note").unwrap().unwrap(), b"kept");
    assert_eq!(xattr::get(&without_acl, ACL).unwrap(), None);
}
