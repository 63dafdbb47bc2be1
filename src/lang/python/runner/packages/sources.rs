//! Keeps a name that the project takes from elsewhere away from the user's index, where anyone may have published it.

use super::declared::Declared;
use super::error::SetupError;
use super::installer::Installer;
use super::known_packages::known_names;
use super::manifests::Source;
use super::plan::InstallPlan;

fn host_of(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    rest.split('/').next().and_then(|authority| authority.rsplit('@').next()).unwrap_or_default().trim()
}

/// Gives the wanted names that were taken out of the plan.
pub async fn withhold_foreign(
    plan: &mut InstallPlan,
    declared: &Declared,
    installer: &Installer,
) -> Result<Vec<String>, SetupError> {
    let is_public = |address: &str| {
        host_of(address) == host_of(installer.public_index()) || host_of(address).ends_with(".python.org")
    };
    let unbound = plan.wanted.iter().filter(|one| !declared.sources.contains_key(&one.name));
    let of_own_default = unbound.filter_map(|one| Some((one.name.clone(), Source::Index(declared.index.clone()?))));
    let mut foreign: Vec<_> = declared.sources.clone().into_iter().chain(of_own_default).collect();
    // A name that we know to be a public package is one wherever it is mirrored.
    foreign.retain(|(name, source)| match source {
        Source::Index(address) => !is_public(address) && known_names().all(|known| known != *name),
        Source::Folder(_) | Source::Elsewhere => true,
    });
    if foreign.iter().any(|(_, source)| matches!(source, Source::Index(_))) {
        let own = installer.sources().await?;
        let is_users = |address: &str| {
            own.split_whitespace().any(|word| word.contains("://") && host_of(word) == host_of(address))
        };
        foreign.retain(|(_, source)| !matches!(source, Source::Index(address) if is_users(address)));
    }
    let mut withheld = Vec::new();
    for (name, _) in foreign {
        withheld.extend(plan.wanted.iter().any(|one| one.name == name).then(|| name.clone()));
        plan.exclude(&name);
    }
    Ok(withheld)
}
