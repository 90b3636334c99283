//! Spelling suggestions, by optimal string alignment distance: insertions, deletions, substitutions and transpositions.

/// The distance costs the product of two lengths, so longer names get no suggestion.
const MAX_NAME_LENGTH: usize = 64;

/// The maximum number of candidates of similar length that are compared.
const MAX_COMPARISONS: usize = 10_000;

/// The minimum length, in characters, of both names of a near miss.
pub const MIN_NEAR_MISS_LENGTH: usize = 5;

/// Returns the candidate closest to `name`, ignoring case, within one edit per three characters and three in total.
pub fn find_closest_name<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let length = Some(name.chars().count()).filter(|&length| length <= MAX_NAME_LENGTH)?;
    let (lowercase_name, max_distance) = (name.to_lowercase(), (length / 3).min(3));
    let has_similar_length = |candidate: &&str| {
        *candidate != name
            && candidate.len() <= 4 * MAX_NAME_LENGTH
            && candidate.chars().count().abs_diff(length) <= max_distance
    };
    let with_distance =
        |candidate: &'a str| (strsim::osa_distance(&lowercase_name, &candidate.to_lowercase()), candidate);
    let (distance, closest) = candidates.filter(has_similar_length).take(MAX_COMPARISONS).map(with_distance).min()?;
    (distance <= max_distance).then_some(closest)
}

/// Whether both names have at least five characters, are one edit apart, and are not inflections of one another.
pub fn is_near_miss(left: &str, right: &str) -> bool {
    // `es` and `ed` are two edits.
    let is_inflection = |word: &str, stem: &str| matches!(word.strip_prefix(stem), Some("s" | "d"));
    [left, right].iter().all(|name| name.chars().count() >= MIN_NEAR_MISS_LENGTH)
        && !is_inflection(left, right)
        && !is_inflection(right, left)
        && is_one_edit_apart(left, right)
}

/// Runs in linear time: only the part between the common prefix and the common suffix is aligned.
fn is_one_edit_apart(left: &str, right: &str) -> bool {
    let count_common_bytes = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(left, right)| left == right).map(|(c, _)| c.len_utf8()).sum()
    };
    let prefix_length = count_common_bytes(&mut left.chars().zip(right.chars()));
    let [left, right] = [left, right].map(|name| &name[prefix_length..]);
    let suffix_length = count_common_bytes(&mut left.chars().rev().zip(right.chars().rev()));
    let [left, right] = [left, right].map(|name| &name[..name.len() - suffix_length]);
    [left, right].iter().all(|part| part.chars().nth(2).is_none()) && strsim::osa_distance(left, right) == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_the_closest_candidate() {
        let suggest = |name| find_closest_name(name, ["nonce", "Private", "key", "a"].into_iter());
        assert_eq!(["nocne", "private", "kye"].map(suggest), [Some("nonce"), Some("Private"), Some("key")]);
        assert_eq!(["b", "nonce", "session"].map(suggest), [None; 3]);
    }

    #[test]
    fn a_near_miss_is_one_edit_between_long_names() {
        for other in ["ammount", "amont", "amaunt", "amuont", "Amount", "amounty", "mount", "amoünt"] {
            assert!(is_near_miss("amount", other) && is_near_miss(other, "amount"), "{other}");
        }
        for other in ["amount", "amounts", "amountd", "amounted", "amountes", "account", "amuotn"] {
            assert!(!is_near_miss("amount", other) && !is_near_miss(other, "amount"), "{other}");
        }
        assert!(!is_near_miss("text", "next") && !is_near_miss("nonce", "once"));
    }

    #[test]
    fn the_linear_test_agrees_with_the_edit_distance() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let mut generate_name = || (0..rng.usize(..6)).map(|_| ['a', 'b', 'é'][rng.usize(..3)]).collect::<String>();
            let (left, right) = (generate_name(), generate_name());
            assert_eq!(is_one_edit_apart(&left, &right), strsim::osa_distance(&left, &right) == 1, "{left} {right}");
        }
    }
}
