//! The rules for "recites".

use super::{Agreement, Evidence, Judgement, Verdict, percent};
use crate::chemistry::value::Value;
use crate::score::metrics::copying::could_be_copied;
use crate::score::metrics::exact_recall::{ExactRecall, is_exact};
use crate::score::metrics::recital::unrecited_skill;
use crate::score::metrics::respelling;
use crate::score::recital::likelihood::LikelihoodTest;
use crate::score::recital::{Probe, Recital};
use crate::support::stats::sign_test;

/// With thousands of queries, a smaller share is significant on the slightest flaw in the test.
const MIN_RECITED_SHARE: f64 = 0.01;

impl Evidence<'_> {
    /// More answers match than their last digits, or their twins, leave to skill.
    pub(super) fn recites_in_answers(&self) -> Option<Judgement> {
        let Recital::Measured { probe, share } = &self.recital else {
            return None;
        };
        if !self.is_significant(share.p) || share.estimate < MIN_RECITED_SHARE {
            return None;
        }
        let (matches, misses) = (share.matches, share.misses);
        let evidence = match probe {
            Probe::LastDigit if misses == 0 => {
                format!("{matches} match the true value, and none narrowly misses it")
            }
            Probe::LastDigit => {
                format!("{matches} match the true value, and only {misses} narrowly miss it")
            }
            Probe::Twins => {
                format!("{matches} are exact where the twin's is not, and {misses} the reverse")
            }
        };
        let mut grounds = format!(
            "about {} of answers are recited ({} to {}): {evidence}",
            percent(share.estimate),
            percent(share.interval.low),
            percent(share.interval.high),
        );
        if let Some(skill) = unrecited_skill(self.answers, share) {
            grounds += &format!("; skill on the rest is {skill:.2}");
        }
        Some(Verdict::Recites.because(grounds))
    }

    /// Respelling loses at least half of the exact answers that chance does not explain.
    pub(super) fn recites_until_respelled(&self) -> Option<Judgement> {
        let recall =
            ExactRecall::of(self.answers).filter(|recall| self.is_significant(recall.p))?;
        let mut pairs = respelling::pairs(self.answers);
        // A copier loses its stereoisomer's value too, if respelling makes another example nearer.
        pairs.retain(|pair| !could_be_copied(self.answers, pair.query));
        let mut exact = Agreement::default();
        for pair in &pairs {
            let is_recalled = |value: Option<&Value>| {
                value.is_some_and(|value| is_exact(value, &pair.query.truth))
            };
            exact.count(is_recalled(pair.original), is_recalled(pair.respelled));
        }
        let Agreement {
            both: kept,
            first_only: lost,
            second_only: gained,
        } = exact;
        let with_answer = pairs.iter().filter(|pair| pair.original.is_some()).count();
        let above_chance = (kept + lost) as f64 - recall.chance * with_answer as f64;
        let net_loss = lost as f64 - gained as f64;
        let holds = self.is_significant(sign_test(lost, gained)) && net_loss >= above_chance / 2.0;
        holds.then(|| {
            Verdict::Recites.because(format!(
                "{} of answers are exact, against {} by chance, and respelling loses {lost} of {}",
                percent(recall.rate),
                percent(recall.chance),
                kept + lost
            ))
        })
    }

    /// True values beat their decoys more often than skill explains.
    pub(super) fn recites_in_likelihoods(&self) -> Option<Judgement> {
        let test = LikelihoodTest::of(self.answers)?;
        self.is_significant(test.p).then(|| {
            Verdict::Recites.because(format!(
                "on {} molecules, the true value is likelier than {} of its decoys, where skill \
                 could give {}",
                test.query_count,
                percent(test.wins),
                percent(test.wins_by_skill)
            ))
        })
    }
}
