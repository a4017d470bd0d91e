//! Makes a test case that shows a difference as small as it can.

use super::case::TestCase;
use super::input::InputSpec;
use super::values::Distribution;

const MAX_ATTEMPTS: usize = 400;

/// Leaves out aliasing, stores and earlier calls for as long as `still_differs` accepts that.
pub(super) fn circumstances(case: &TestCase, mut still_differs: impl FnMut(&TestCase) -> bool) {
    let mut case = with_shorter_history(case.clone(), &mut still_differs);
    while let Some(simpler) = simpler_cases(&case).into_iter().find(&mut still_differs) {
        case = simpler;
    }
}

/// Leaves out ever shorter runs of calls.
fn with_shorter_history(
    mut case: TestCase,
    mut still_differs: impl FnMut(&TestCase) -> bool,
) -> TestCase {
    let (mut length, mut end) = (case.history.len(), case.history.len());
    for _ in 0..MAX_ATTEMPTS {
        if end == 0 {
            (length, end) = (length / 2, case.history.len());
        }
        if length == 0 || end == 0 {
            break;
        }
        let (start, mut shorter) = (end.saturating_sub(length), case.clone());
        shorter.history.drain(start..end);
        if still_differs(&shorter) {
            case = shorter;
        }
        end = start;
    }
    case
}

fn simpler_cases(case: &TestCase) -> Vec<TestCase> {
    let mut cases = Vec::new();
    let mut add = |change: &dyn Fn(&mut TestCase)| {
        cases.push(case.clone());
        cases.last_mut().into_iter().for_each(change);
    };
    match case.placement.aliased.len() {
        0 => {}
        1 | 2 => add(&|it| (it.placement.aliased, it.placement.global) = (Vec::new(), None)),
        count => (0..count).for_each(|n| add(&|it| _ = it.placement.aliased.remove(n))),
    }
    // A global that an argument lies in exists only through its store.
    let stores = (0..case.globals.len())
        .filter(|&n| case.placement.global.as_ref() != Some(&case.globals[n].0));
    stores.for_each(|n| add(&|it| _ = it.globals.remove(n)));
    cases
}

/// Takes smaller inputs for as long as `still_differs` accepts one.
pub(super) fn input(mut spec: InputSpec, mut still_differs: impl FnMut(&InputSpec) -> bool) {
    let mut attempts = 0..MAX_ATTEMPTS;
    while let Some((smaller, _)) =
        smaller_specs(&spec).into_iter().zip(&mut attempts).find(|(it, _)| still_differs(it))
    {
        spec = smaller;
    }
}

/// Parameters that the program ties together must shrink together: equal ones, or two by one step.
fn smaller_specs(spec: &InputSpec) -> Vec<InputSpec> {
    let changed = |change: &dyn Fn(usize, i64) -> i64| InputSpec {
        values: spec.values.iter().enumerate().map(|(n, &it)| change(n, it)).collect(),
        ..spec.clone()
    };
    let mut specs = vec![
        InputSpec { distribution: Distribution::Counting, ..spec.clone() },
        InputSpec { is_perturbed: false, ..spec.clone() },
    ];
    let movable = || spec.values.iter().copied().enumerate().filter(|&(_, value)| value != 0);
    for (number, value) in movable() {
        let mut targets = vec![0, value.signum(), value / 2, value - value.signum()];
        targets.dedup();
        for target in targets {
            specs.push(changed(&|_, it| if it == value { target } else { it }));
            specs.push(changed(&|n, it| if n == number { target } else { it }));
        }
    }
    for (first, _) in movable() {
        for (second, _) in movable().filter(|&(second, _)| second > first) {
            specs.push(changed(&|n, it| {
                if n == first || n == second { it - it.signum() } else { it }
            }));
        }
    }
    specs.retain(|other| other != spec);
    specs.dedup();
    specs
}
