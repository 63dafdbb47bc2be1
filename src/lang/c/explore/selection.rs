//! Chooses the harnesses to keep, and counts what they cover.

use std::collections::BTreeSet;
use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Candidate, Explored, Explorer, Heard, Kept};
use crate::lang::c::runner::Profile;

impl Explorer<'_> {
    pub(super) async fn profile(&self, candidate: &Candidate) -> Result<Profile, String> {
        let (text, inputs) = {
            let campaign = candidate.campaign.lock().await;
            (campaign.text.clone(), campaign.inputs())
        };
        self.search.builds.profile(&text, &inputs).await
    }

    /// Keeps the harnesses that depend on their input and add an edge to those that reach more.
    pub(super) async fn conclude(&self) -> Result<Explored, String> {
        let mut candidates = self.candidates();
        candidates.sort_by_key(|one| std::cmp::Reverse(one.edges.borrow().len()));
        let (mut edges, mut chosen) = (BTreeSet::new(), Vec::new());
        for candidate in candidates {
            let mut campaign = candidate.campaign.lock().await;
            campaign.decide_doubted().await?;
            let mut heard = Heard::from(&mut *campaign);
            self.hear(&candidate, &mut heard);
            if let Some(notice) = campaign.notice() {
                self.search.listener.say(format!("note: for `{}`, {notice}", candidate.name));
            }
            if !candidate.is_retired.get() && campaign.depends_on_input() && !heard.edges.is_subset(&edges) {
                edges.extend(heard.edges);
                chosen.push(Rc::clone(&candidate));
            }
        }
        if chosen.is_empty() {
            let why = self.rejected.borrow().first().map(|one| format!(" ({}: {})", one.function, one.reason));
            return Err(format!(
                "no harness passed the checks{}; give --seeds, a longer --budget or a --model",
                why.unwrap_or_default()
            ));
        }
        self.search.listener.say(format!("keeping {} of the harnesses, and counting their branches", chosen.len()));
        let (kept, profiles): (Vec<_>, Vec<_>) =
            stream::iter(&chosen).map(|one| self.keep(one)).buffered(self.search.jobs).try_collect().await?;
        let coverage = self.search.builds.coverage(&profiles.iter().collect::<Vec<_>>()).await?;
        Ok(Explored { kept, coverage, rejected: self.rejected.take() })
    }

    async fn keep(&self, candidate: &Candidate) -> Result<(Kept, Profile), String> {
        candidate.campaign.lock().await.minimise().await?;
        let (profile, campaign, library) =
            (self.profile(candidate).await?, candidate.campaign.lock().await, &self.search.builds.library);
        let called =
            crate::lang::c::source::words::identifiers(&campaign.text).filter_map(|word| library.function(word));
        let kept = Kept {
            name: candidate.name.clone(),
            text: campaign.text.clone(),
            model: candidate.model.clone(),
            function: called
                .max_by_key(|function| function.weight)
                .map(|function| function.name.clone())
                .unwrap_or_default(),
            corpus: campaign.inputs(),
            leaking_inputs: campaign.leaking_inputs(),
            coverage: self.search.builds.coverage(&[&profile]).await?,
            executions: campaign.executions,
            seconds: campaign.seconds,
        };
        Ok((kept, profile))
    }
}
