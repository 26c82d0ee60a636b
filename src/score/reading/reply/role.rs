//! The part that each value plays in a reply, as the words around it tell.

use super::PropertyName;
use super::context::Context;
use super::phrases::is_filler;
use super::{claims, working};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueUse {
    /// Never the answer: a term of a sum, a difference, a remark, or another molecule's value.
    Working,
    /// The reply gives it as its answer: "I estimate 138", or a value on a line of its own.
    Declared,
    /// It is said of the asked molecule: "this compound boils at 138", "so the total is 3".
    Described,
    /// An argument ends in it: "therefore pentanol is at 138".
    Concluded,
    /// A sum ends in it: "= 92.14", "which makes 157.01".
    Result,
    /// The words do not tell.
    Unknown,
}

/// `previous` is the role of the candidate before it outside brackets.
pub fn role_of(context: &Context, previous: ValueUse, name: &PropertyName) -> ValueUse {
    let is_working = context.is_in_brackets
        || working::is_term_of_sum(context)
        || working::is_difference(context)
        || working::is_denied(context)
        || working::is_in_figure(context, name)
        || working::is_other_property(context, name);
    let stands_alone = claims::stands_alone(context, name);
    let follows_claim = matches!(previous, ValueUse::Declared | ValueUse::Described);

    if is_working {
        ValueUse::Working
    } else if claims::is_announced(context) || (stands_alone && context.is_on_last_line) {
        ValueUse::Declared
    } else if working::is_cited(context) {
        ValueUse::Working
    } else if follows_claim && claims::is_refinement(context) {
        previous
    } else if stands_alone {
        ValueUse::Declared
    } else if working::is_part(context) {
        ValueUse::Working
    } else if claims::is_about_the_molecule(context, name) {
        ValueUse::Described
    } else if claims::is_concluded(context) {
        ValueUse::Concluded
    } else if claims::is_result(context) {
        ValueUse::Result
    } else {
        ValueUse::Unknown
    }
}

/// A class must be said of something, as in "it is a gas", and not be a passing word, as in "in gas
/// chromatography".
pub fn role_of_class(
    context: &Context,
    is_bare_label: bool,
    previous: ValueUse,
    name: &PropertyName,
) -> ValueUse {
    let opens_reply = context.is_in_first_sentence && is_filler(&context.lead);
    let is_chosen = claims::is_announced(context) || context.is_alone_on_line;
    let is_bracketed_choice = context.is_in_brackets && claims::is_announced(context);
    if is_bare_label && (opens_reply || is_bracketed_choice) && !context.is_in_list {
        ValueUse::Declared
    } else if is_bare_label && context.is_in_list {
        ValueUse::Working
    } else if is_bare_label || is_chosen || claims::is_predicate(context) {
        role_of(context, previous, name)
    } else {
        ValueUse::Working
    }
}
