//! Stories of traces that have runs with no lane.

use cryptyc_ir::{GoalId, RoleKind};
use cryptyc_kernel::flow::Flow;
use cryptyc_solver::attack::{Options, find_attacks};

use super::{Story, TraceViewBuilder};
use crate::lower::lower_protocol;
use crate::lower::presentation::Presentation;
use crate::model::load;
use crate::source::Source;

/// The story of the attack on the goal whose text starts with `goal_prefix`. A role named `Oracle` becomes an oracle.
fn build_attack_story(text: &str, goal_prefix: &str) -> Story {
    let loaded = load(Source::new("a.cry", text), None, &mut |_, _| Err(String::new()));
    assert!(loaded.is_valid(), "{:?}", loaded.diagnostics);
    let lowered = lower_protocol(&loaded.protocol).unwrap();
    let presentation = Presentation::new(&loaded.protocol, &lowered);
    let mut protocol = (*lowered.protocol).clone();
    for (role, _) in protocol.roles.iter_mut().zip(&presentation.roles).filter(|(_, syntax)| syntax.name == "Oracle") {
        (role.kind, role.actor, role.is_server) = (RoleKind::Oracle, None, false);
    }
    let protocol = protocol.validate().unwrap();
    let goal = GoalId::new(loaded.protocol.goals.iter().position(|goal| goal.text.starts_with(goal_prefix)).unwrap());
    let outcomes = find_attacks(&protocol, &Flow::new(&protocol).unwrap(), &[goal], Options::default());
    let attack = outcomes[0].as_attack().expect("the goal has an attack");
    TraceViewBuilder::new(&protocol, &presentation).build_attack_story(attack, |other| other == goal)
}

fn list_sentences(story: &Story) -> Vec<String> {
    story.steps.iter().map(|step| story.sentence(step)).collect()
}

#[test]
fn the_output_of_an_oracle_is_a_deduction_of_the_attacker() {
    let story = build_attack_story(
        "private k : SharedKey(Alice);
        server Sender at Alice is (s : Socket) { new (m : Private()); output s is (Alice, { m }k); }
        server Oracle at Alice is (s : Socket) { input s is { x : Any }k; output s is x; }",
        "m :",
    );
    assert_eq!((story.runs(), story.lanes.len()), (1, 2));
    assert_eq!(story.cast, ["Run 1: Alice runs Sender."]);
    assert_eq!(story.steps[2].learns, ["{ m#1 }k", "m#1"]);
    assert_eq!(
        list_sentences(&story)[2..],
        [
            "Alice (Sender, run 1) sends message 1 to the attacker: (Alice, { m#1 }k)",
            "The attacker takes { m#1 }k from message 1; computes m#1. The attacker knows m#1",
        ]
    );
}

#[test]
fn the_goal_of_a_declared_secret_counts_as_no_run() {
    let story = build_attack_story("private seed : ForwardSecret;", "seed");
    assert_eq!((story.runs(), story.lanes.len()), (0, 1));
    assert_eq!(list_sentences(&story), ["Later, every long-term secret leaks", "The attacker knows seed"]);
    assert_eq!(
        story.conclusions[0].text,
        "Once the long-term secrets leak, the attacker knows seed, although it is declared to be secret."
    );
}
