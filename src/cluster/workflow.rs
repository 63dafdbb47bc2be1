//! Has Temporal run one activity for each parcel of a plan.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{ActivityOptions, ContinueAsNewOptions, WorkflowContext, WorkflowResult, WorkflowTermination};

use super::worker::Parcels;

/// Temporal refuses more than 2,000 pending activities, and each poll of the analyst's lists them all.
const WINDOW: usize = 500;
/// Then the workflow starts afresh, since its history may hold only 50,000 events.
const PARCELS_A_HISTORY: usize = 4000;
/// How soon a dead worker's parcel goes to another.
const SILENCE: Duration = Duration::from_secs(15);
const MOST_ATTEMPTS: u32 = 6;
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// Beyond the jobs' budgets: for installing, importing and replaying.
const FOR_SETTING_UP: Duration = Duration::from_secs(3 * 3600);

#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    /// The hash of the plan.
    pub run: String,
    pub parcels: std::ops::Range<usize>,
    pub longest_parcel_seconds: f64,
    /// Why the first parcel that no worker could finish failed.
    pub failure: Option<String>,
}

#[workflow]
#[derive(Default)]
pub struct Fuzzing;

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    crate::domain::text::abridged(&causes.last().unwrap_or(error).to_string(), 500)
}

#[workflow_methods]
impl Fuzzing {
    #[run(name = "oraculum-fuzzing-1")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, work: Work) -> WorkflowResult<Option<String>> {
        let end = work.parcels.end.min(work.parcels.start + PARCELS_A_HISTORY);
        let longest =
            Duration::try_from_secs_f64(3.0 * work.longest_parcel_seconds).unwrap_or_default() + FOR_SETTING_UP;
        let (next, failure) = (Cell::new(work.parcels.start), RefCell::new(work.failure.clone()));
        let lane = async |_| {
            while next.get() < end && !ctx.cancellation_token().is_cancelled() {
                let parcel = next.replace(next.get() + 1);
                let options = ActivityOptions::with_start_to_close_timeout(longest)
                    .activity_id(parcel.to_string())
                    .heartbeat_timeout(SILENCE)
                    .retry_policy(
                        RetryPolicy::builder().maximum_attempts(MOST_ATTEMPTS).maximum_interval(LONGEST_PAUSE).build(),
                    )
                    .do_not_eagerly_execute(true);
                if let Err(error) =
                    ctx.execute_activity(Parcels::run, (work.run.clone(), parcel), options.build()).await
                {
                    failure.borrow_mut().get_or_insert_with(|| root_cause(&error));
                }
            }
        };
        join_all((0..WINDOW.min(work.parcels.len())).map(lane)).await;
        let failure = failure.into_inner();
        if ctx.cancellation_token().is_cancelled() {
            return Err(WorkflowTermination::cancelled());
        }
        if end < work.parcels.end {
            let rest = Work { parcels: end..work.parcels.end, failure: failure.clone(), ..work };
            ctx.continue_as_new(rest, ContinueAsNewOptions::default())?;
        }
        Ok(failure)
    }
}
