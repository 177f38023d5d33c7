//! A release may ship a new model under an old name. What began from the old one must still go on.

use nutcracker_engine::Model;
use nutcracker_engine::network::Ancestor;

/// Whether `model` is shipped in the place of `old`.
pub fn has_replaced(model: &Model, old: &Ancestor) -> bool {
    let is_succession = |&(_, releases): &(&str, &[u64])| match releases.split_last() {
        Some((&newest, earlier)) => {
            newest == model.progress.positions && earlier.contains(&old.training.positions)
        }
        None => false,
    };
    model.rules == old.rules && nutcracker_models::RELEASES.iter().any(is_succession)
}

#[cfg(test)]
mod tests {
    use nutcracker_testing::catalog;

    #[test]
    fn each_shipped_model_is_the_last_of_its_releases() {
        for (preset, releases) in nutcracker_models::RELEASES {
            let model = catalog()
                .builtin(&catalog().preset(preset).unwrap())
                .unwrap();
            assert_eq!(releases.last(), Some(&model.progress.positions), "{preset}");
        }
    }
}
