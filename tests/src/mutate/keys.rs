//! Mutations of keys, ciphertexts and associated data.

use std::ops::Range;

use fastrand::Rng;

use super::choose_host_or_value;
use super::fields::{MESSAGE_STATEMENTS, find_in_statements};
use crate::script::{Script, is_name};

/// Returns the index of each ciphertext's opening brace, with its role's first index.
fn find_ciphertexts(script: &Script) -> Vec<(usize, usize)> {
    find_in_statements(script, &MESSAGE_STATEMENTS, |position| matches!(script.at(position), "{" | "{|"))
}

fn get_key_range(script: &Script, open: usize) -> Range<usize> {
    script.skip(open)..script.term_end(script.skip(open))
}

/// Returns the ciphertexts that probably denote the same message as the one at `open`, in reverse order.
fn find_similar_ciphertexts(script: &Script, open: usize) -> Vec<(usize, usize)> {
    let kind = |position: usize| {
        let tag = if script.at(position + 2) == "(" { script.at(position + 1) } else { "" };
        (script.at(position), tag, script.fields(position).len())
    };
    find_ciphertexts(script).into_iter().rev().filter(|&(position, _)| kind(position) == kind(open)).collect()
}

/// Chooses a value in scope, another key of the file, a key derived from this one, or this one with reversed arguments.
fn choose_other_key(script: &Script, rng: &mut Rng, (open, role): (usize, usize)) -> Option<String> {
    let old = get_key_range(script, open);
    match rng.u8(..6) {
        0 | 1 => rng.choice(script.values(role, open)),
        2 => Some(script.text(get_key_range(script, rng.choice(find_ciphertexts(script))?.0))),
        3 => Some(format!(
            "{}({}, {})",
            rng.choice(["kdf", "hash"])?,
            script.text(old),
            rng.choice(script.values(role, open))?
        )),
        _ => {
            let mut reversed = Script::new(&script.text(old));
            (reversed.at(1) == "(").then(|| reversed.edit_fields(1, |arguments| arguments.reverse()))?;
            Some(reversed.text(0..reversed.tokens.len()))
        }
    }
}

pub fn change_key(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let site = rng.choice(find_ciphertexts(script))?;
    let new = choose_other_key(script, rng, site)?;
    script.replace(get_key_range(script, site.0), &new);
    Some(())
}

pub fn change_key_everywhere(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let site = rng.choice(
        find_ciphertexts(script).into_iter().filter(|&(position, _)| script.at(position) == "{").collect::<Vec<_>>(),
    )?;
    let new = choose_other_key(script, rng, site)?;
    find_similar_ciphertexts(script, site.0)
        .into_iter()
        .for_each(|(open, _)| script.replace(get_key_range(script, open), &new));
    Some(())
}

pub fn strip_encryption(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let (open, _) = rng.choice(find_ciphertexts(script))?;
    for (open, _) in find_similar_ciphertexts(script, open) {
        script.replace(open..script.term_end(open), &format!("({})", script.text(script.inside(open))));
    }
    Some(())
}

/// At one occurrence or at all: a `hash`, `kdf` or `keyedhash` becomes another, or a `dh` a function of its shares.
pub fn change_function(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let is_function = |position: usize| {
        matches!(script.at(position), "hash" | "kdf" | "keyedhash" | "dh") && script.at(position + 1) == "("
    };
    let chosen = rng.choice(script.find_positions(is_function))?;
    let indices = if rng.bool() { vec![chosen] } else { script.find_token(script.at(chosen)) };
    let new = rng.choice(["hash", "kdf", "keyedhash", ""])?;
    for position in indices.into_iter().rev() {
        if script.at(position) == "dh" {
            script.edit_fields(position + 1, |arguments| {
                arguments.iter_mut().take(1).for_each(|secret| *secret = format!("pk({secret})"))
            });
        }
        script.replace(position..position + 1, new);
    }
    Some(())
}

/// Adds associated data, usually at both the sender and the receiver.
pub fn add_associated_data(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let lacks_associated_data = |&(position, _): &(usize, usize)| {
        script.at(position) == "{" && script.at(get_key_range(script, position).end) != "with"
    };
    let (open, role) =
        rng.choice(find_ciphertexts(script).into_iter().filter(lacks_associated_data).collect::<Vec<_>>())?;
    let data = choose_host_or_value(script, rng, role, open)?;
    let sites = if rng.u8(..5) == 0 { vec![(open, role)] } else { find_similar_ciphertexts(script, open) };
    sites.into_iter().for_each(|(open, _)| script.insert(get_key_range(script, open).end, &format!("with {data}")));
    Some(())
}

pub fn change_associated_data(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let has_data = |script: &Script, open: usize| script.at(get_key_range(script, open).end) == "with";
    let site = rng.choice(
        find_ciphertexts(script).into_iter().filter(|&(position, _)| has_data(script, position)).collect::<Vec<_>>(),
    )?;
    let new = if rng.bool() { String::new() } else { format!("with {}", rng.choice(script.values(site.1, site.0))?) };
    for (open, _) in if rng.u8(..3) == 0 { vec![site] } else { find_similar_ciphertexts(script, site.0) } {
        if has_data(script, open) {
            script.replace(get_key_range(script, open).end..script.term_end(open), &new);
        }
    }
    Some(())
}

/// Gives each host a second `PrivateKey`, and moves the key of one message to it.
pub fn add_key_pair(script: &mut Script, rng: &mut Rng) -> Option<()> {
    let is_asymmetric = |&(position, _): &(usize, usize)| script.at(position) == "{|";
    rng.choice(script.find_positions(|position| matches!(script.at(position), "PrivateKey" | "PublicKey")))?;
    let chosen = rng.choice(0..find_ciphertexts(script).into_iter().filter(is_asymmetric).count())?;
    let (first, second) = (script.unused_name("firstKey"), script.unused_name("secondKey"));
    expand_key_parameters(script, &first);
    let (open, _) =
        find_ciphertexts(script).into_iter().filter(|&(position, _)| script.at(position) == "{|").nth(chosen)?;
    for (open, _) in find_similar_ciphertexts(script, open) {
        let range = get_key_range(script, open);
        script.replace(range.clone(), &script.text(range).replace(&first, &second));
    }
    [first, second].iter().for_each(|name| script.append(&format!("fun {name} (h : Host) : PrivateKey(h);")));
    Some(())
}

/// Writes each key parameter and each `fun` of a `PublicKey` in terms of `family`.
fn expand_key_parameters(script: &mut Script, family: &str) {
    for declaration in script.declarations(&["fun"]).into_iter().rev() {
        if declaration.clone().any(|position| script.at(position) == "PublicKey") {
            let name = script.at(declaration.start + 1).to_owned();
            script.replace(declaration, &format!("term {name} (h) = pk({family}(h));"));
        }
    }
    for role in script.roles().into_iter().rev().filter(|role| script.at(role.start + 2) == "(").collect::<Vec<_>>() {
        let parameters = script.fields(role.start + 2);
        let is_key_parameter = |field: &&Range<usize>| matches!(script.at(field.start + 2), "PrivateKey" | "PublicKey");
        let expand_parameter = |field: &Range<usize>| {
            let secret = format!("{family}{}", script.text(field.start + 3..field.end));
            (
                script.at(field.start).to_owned(),
                if script.at(field.start + 2) == "PublicKey" { format!("pk({secret})") } else { secret },
            )
        };
        let key_parameters: Vec<_> = parameters.iter().filter(is_key_parameter).map(expand_parameter).collect();
        for position in (script.skip(role.start + 2)..role.end)
            .rev()
            .filter(|&position| is_name(script.at(position)))
            .collect::<Vec<_>>()
        {
            if let Some((_, key)) = key_parameters.iter().find(|(name, _)| name == script.at(position)) {
                script.replace(position..position + 1, key);
            }
        }
        script.edit_fields(role.start + 2, |fields| {
            fields.retain(|field| !field.contains("PrivateKey") && !field.contains("PublicKey"))
        });
    }
}
