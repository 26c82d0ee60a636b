//! The signs that a reply gives a value as its answer.

use super::PropertyName;
use super::context::Context;
use super::phrases::{
    draws_conclusion, ends_in_citation, ends_in_link, first_words, is_filler, last_clause,
    without_hedge,
};
use crate::support::static_regex;

/// The plural is left out, since "short alcohols are soluble" is about other molecules.
const LINKING_VERBS: [&str; 14] = [
    "forms", "is", "it's", "be", "being", "as", "has", "have", "appears", "seems", "remains",
    "looks", "smells", "it",
];
/// After these, a word is no longer said of the subject: "is bound in the active site".
const ENDS_PREDICATE: [&str; 10] = [
    "the", "its", "in", "of", "by", "with", "to", "for", "from", "on",
];
/// How many words may stand between the verb and the class.
const MAX_MODIFIERS: usize = 4;

/// Where the last words such as `I would predict` or `a rough estimate` end.
fn end_of_announcement(lead: &str) -> Option<usize> {
    let announcement = static_regex!(
        r"(?x)
          # I would predict
          \b(?:i|we)\b (?:['’]\w+ | \ \w+){0,3}?
          \ (?: predict | estimate | guess | conclude | get | say | expect | suggest | propose
              | choose | assign | go\ with | classify | put | place | pick | answer | obtain | find
              | calculate
            )\b
          # the predicted value
        | \b(?:predicted|estimated)\b
          # a rough estimate
        | (?: ^ | \b(?:my|our|an?|the|final|best|reasonable)\ (?:\w+\ ){0,2} )
          (?:prediction|estimate|guess|answer|result|conclusion)\b
        | \b(?:reasonable|safe)\ to\ (?:predict|estimate)"
    );
    Some(announcement.find_iter(lead).last()?.end())
}

/// The words that announce an answer come last, and no other molecule comes after them.
pub fn is_announced(context: &Context) -> bool {
    end_of_announcement(&context.near_lead).is_some_and(|end| {
        let since = &context.near_lead[end..];
        !ends_in_citation(since) && (is_filler(since) || ends_in_link(since))
    })
}

/// It has a line of its own, and no label such as `Methanol:` above it.
pub fn stands_alone(context: &Context, name: &PropertyName) -> bool {
    let short_label = static_regex!(r"^[\w…-]+(?: [\w-]+)?:$");
    let has_own_subject = || short_label.is_match(&context.lead) && !name.is_in(&context.lead);
    context.is_alone_on_line && !context.is_in_list && !has_own_subject()
}

/// It narrows the value before it: `1 to 2, perhaps 1.5`, or `46.068 ≈ 46.07`.
pub fn is_refinement(context: &Context) -> bool {
    let narrowing = static_regex!(
        r"(?x)(?:
            [=≈]
          | \b(?: around | about | approximately | roughly | likely | perhaps | possibly | probably
                | say | specifically | specific\ \w+\ of | namely | closer?\ to | round\w*\ to
              )
        )\ ?~?$"
    );
    context.follows_another && narrowing.is_match(&context.near_lead)
}

/// `this compound boils at`, `the boiling point is` or `so the total is`.
pub fn is_about_the_molecule(context: &Context, name: &PropertyName) -> bool {
    // `it is stored at 25 °C`, or `it becomes a gas`
    let circumstance = static_regex!(r"\b(?:\w+ed at|in|becomes|into)$");
    let pronoun = static_regex!(r"\b(?:it|its)\b");

    let clause = last_clause(&context.lead);
    let names_property =
        name.is_in(clause) || name.is_in(first_words(context.rest)) || clause.contains("value");
    if !names_property && circumstance.is_match(without_hedge(clause)) {
        return false;
    }
    if names_whole_molecule(&context.near_lead) {
        return true;
    }
    let is_first_of_clause = !clause.contains('§') || context.near_lead.ends_with(['=', '≈']);
    let is_conclusion = draws_conclusion(&context.lead);
    let signs = [
        names_whole_molecule(clause),
        pronoun.is_match(clause) && (is_conclusion || context.is_in_first_sentence),
        names_property && (is_conclusion || has_no_other_subject(clause)),
        end_of_announcement(&context.heading).is_some() && ends_in_link(clause),
        context.is_in_first_sentence && is_filler(&context.lead),
    ];
    is_first_of_clause && signs.contains(&true)
}

fn names_whole_molecule(clause: &str) -> bool {
    let whole_molecule = static_regex!(
        r"(?x)\b(?:
            (?:this|the|our|your) (?:\ (?:given|target|query|new))?
            \ (?:molecule|compound|substance|structure)
          | this\ one | total | sum | altogether | rounded
        )\b"
    );
    whole_molecule.is_match(clause)
}

/// `the boiling point is` or `boiling point:`, and not `the boiling point of toluene is`.
fn has_no_other_subject(clause: &str) -> bool {
    let property_as_subject = static_regex!(r"^[-,;\s]*(?:and |but )?(?:the|its)\b|[:=≈]$");
    let of_another = static_regex!(r"\b(?:of|for) \S+(?: \S+)? (?:is|would|will|should)\b");
    property_as_subject.is_match(clause) && !of_another.is_match(clause)
}

/// `therefore pentanol is at`.
pub fn is_concluded(context: &Context) -> bool {
    draws_conclusion(&context.near_lead)
}

/// `= 92.14`, `which makes 157.01` or `pentanol should boil at`.
pub fn is_result(context: &Context) -> bool {
    let yields = static_regex!(
        r"(?x)(?:
            [=≈]
          | \b(?: gives? | giving | makes? | making | yields? | yielding
                | comes\ to | results?\ in | sums?\ to
                | (?:brings?|raises?|lowers?|puts?)\ (?:it|that|this)\ (?:to|at)
                | it(?:['’]s|\ is)
                | (?:should|would|will)\ (?:be|boil|melt|have|weigh|lie)\b [^,]*
              )
        )$"
    );
    yields.is_match(without_hedge(&context.near_lead))
}

/// `is a white §`, or a phrase with no verb, such as `white §`.
pub fn is_predicate(context: &Context) -> bool {
    let is_verb = |word: &str| LINKING_VERBS.contains(&word) || word.ends_with([':', '→']);
    let words = last_clause(&context.lead).split_whitespace().rev();
    let mut modifiers = words
        .take(MAX_MODIFIERS + 1)
        .take_while(|word| !ENDS_PREDICATE.contains(word));
    let rest_of_sentence = context
        .rest
        .split(['.', ',', ';', '('])
        .next()
        .unwrap_or_default();
    let rest = || rest_of_sentence.split_whitespace();
    let is_phrase = context.lead.split_whitespace().count() + rest().count() <= MAX_MODIFIERS
        && !rest().any(|word| is_verb(word) || word == "are");
    modifiers.any(is_verb) || is_phrase
}
