//! The signs that a value is working, and not the answer.

use super::PropertyName;
use super::context::Context;
use super::phrases::{draws_conclusion, ends_in_citation, first_words, last_clause, without_hedge};
use crate::support::static_regex;

/// The 7 and the 12.011 of `7 × 12.011 = 84.08`.
pub fn is_term_of_sum(context: &Context) -> bool {
    let times_after = static_regex!(r"^(?: ?[×*] ?[(0-9]| x [(0-9]|\*[A-Za-z])");
    let times_before = static_regex!(r"×$|[§0-9] x$");
    let operator_after = static_regex!(r"^ ?(?:\([^)]*\) ?)?(?:[-+×*/÷x=] ?[-(0-9]|[×*] \w)");
    let operator_before = static_regex!(r"(?:[+×/÷]|§ ?[-x]?)$");

    let Context { lead, rest, .. } = context;
    let is_factor = times_after.is_match(rest) || times_before.is_match(lead);
    // Without a result, a dash or a slash is more often punctuation.
    let is_equation = rest.contains(['=', '≈']);
    is_factor || (is_equation && (operator_after.is_match(rest) || operator_before.is_match(lead)))
}

/// `raises it by 20 °C`, or `20 °C higher`.
pub fn is_difference(context: &Context) -> bool {
    let change_before = static_regex!(
        r"(?x)\b(?:
            by | adds? | adding | subtracts? | subtracting | contributes? | within
          | (?:increase|decrease|increment|difference|adjustment|contribution|reduction|drop)
            \ (?:of|is)
        )$"
    );
    let change_after =
        static_regex!(r"^ (?:units? )?(?:higher|lower|more|less|per|each|for each)\b");
    change_before.is_match(without_hedge(&context.near_lead)) || change_after.is_match(context.rest)
}

/// `is not 100 °C`.
pub fn is_denied(context: &Context) -> bool {
    let denial =
        static_regex!(r"(?:\bnot|n['’]t|\binstead of|\brather than|\bas (?:low|high) as)$");
    denial.is_match(&context.near_lead)
}

/// A table or a drawing. Only a row that holds the property's name and one value says something.
pub fn is_in_figure(context: &Context, name: &PropertyName) -> bool {
    let one_cell = static_regex!(r"^\|[^|]+\|$");
    let is_labelled =
        || one_cell.is_match(without_hedge(&context.lead)) && name.is_in(&context.lead);
    context.is_in_figure && !is_labelled()
}

/// `and a melting point of -78 °C`, when the boiling point is asked.
pub fn is_other_property(context: &Context, name: &PropertyName) -> bool {
    name.is_other_in(last_clause(&context.near_lead))
}

/// The clause is about an example, or about a molecule that is brought in for comparison.
pub fn is_cited(context: &Context) -> bool {
    let comparison = static_regex!(
        r"(?x)\b(?:
            examples? | instance | comparison | compared? | reference | contrast | whereas | while
          | similar | closest | nearest | analog\w* | such\ as | like | unlike | versus | vs
          | than\ that | tends?\ to | matches | consistent | aligns?
          | typically | usually | generally
        )\b"
    );
    let for_comparison = static_regex!(
        r"^(?:for|by|in|as an?) (?:comparison|reference|contrast|example|instance|context)\b"
    );
    let lead = &context.lead;
    let compares = context.follows_another || comparison.is_match(lead) || lead.contains(" than ");
    comparison.is_match(last_clause(lead))
        || (compares && ends_in_citation(&context.near_lead))
        || (for_comparison.is_match(lead) && !draws_conclusion(lead))
}

/// `Carbon: 24.02`, or `the hydroxyl group gives 20.23`.
pub fn is_part(context: &Context) -> bool {
    let named_part = static_regex!(
        r"(?x)
        \b(?: carbons? | hydrogens? | oxygens? | nitrogens? | sulfur | phosphorus
            | fluorine | chlorine | bromine | iodine
            | atomic | groups? | rings? | fragments? | each
        )\b
        (?:\ \w+){0,2} \ ? (?: [:=] | \b(?:is|are|gives?|weighs?|has) )"
    );
    // `with C =`
    let element = static_regex!(r"(?:^|[-,:] |(?:with|and) )(?:c|h|o|n|s|p|f|cl|br) ?[:=]");
    // `one more carbon gives` and `hydrogen bond donors:` lead to a whole molecule's value.
    let whole = static_regex!(
        r"(?x)\b(?:
            total | sum | altogether | in\ all | which | so
          | adding | removing | more | extra | additional | hydrogen\ bond
        )\b"
    );

    let clause = last_clause(&context.lead);
    let is_whole = whole.is_match(clause)
        || (context.follows_another && whole.is_match(first_words(context.rest)));
    (named_part.is_match(clause) || element.is_match(clause)) && !is_whole
}
