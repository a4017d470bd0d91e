//! Makes an input that shows a difference as small as it can.

use super::recipe::Recipe;
use super::values::Flavour;

const MAX_ATTEMPTS: usize = 400;

/// Takes smaller recipes for as long as `still_differs` accepts one.
pub(super) fn shrink(mut recipe: Recipe, mut still_differs: impl FnMut(&Recipe) -> bool) {
    let mut attempts = 0..MAX_ATTEMPTS;
    while let Some((smaller, _)) =
        smaller_recipes(&recipe).into_iter().zip(&mut attempts).find(|(it, _)| still_differs(it))
    {
        recipe = smaller;
    }
}

/// Settings that the program ties together must shrink together: equal ones, or two by one step.
fn smaller_recipes(recipe: &Recipe) -> Vec<Recipe> {
    let changed = |change: &dyn Fn(usize, i64) -> i64| Recipe {
        settings: recipe.settings.iter().enumerate().map(|(n, &it)| change(n, it)).collect(),
        ..recipe.clone()
    };
    let mut recipes = vec![
        Recipe { flavour: Flavour::Counting, ..recipe.clone() },
        Recipe { is_awkward: false, ..recipe.clone() },
    ];
    let movable = || recipe.settings.iter().copied().enumerate().filter(|&(_, value)| value != 0);
    for (number, value) in movable() {
        let mut targets = vec![0, value.signum(), value / 2, value - value.signum()];
        targets.dedup();
        for target in targets {
            recipes.push(changed(&|_, it| if it == value { target } else { it }));
            recipes.push(changed(&|n, it| if n == number { target } else { it }));
        }
    }
    for (first, _) in movable() {
        for (second, _) in movable().filter(|&(second, _)| second > first) {
            recipes.push(changed(&|n, it| {
                if n == first || n == second { it - it.signum() } else { it }
            }));
        }
    }
    recipes.retain(|other| other != recipe);
    recipes.dedup();
    recipes
}
