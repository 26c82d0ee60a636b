//! Small pieces of English grammar. A lead is in lower case, with `§` for each earlier value.

use crate::support::static_regex;

/// Whether the text holds nothing but markup and words such as "about".
pub fn is_filler(text: &str) -> bool {
    let filler = static_regex!(
        r#"(?ix)^(?:
            [\s*_\#~≈=:"'\[<>≤≥•→\p{Han}\p{Hiragana}-]
          | about | around | approximately | approx\. | roughly | ca\. | between | an?\b
        )*$"#
    );
    filler.is_match(text)
}

/// Drops the `approximately` of `is approximately`.
pub fn without_hedge(lead: &str) -> &str {
    let hedges = static_regex!(
        r"(?x)(?:\ ?(?:
            ~
          | \b(?: about | around | approximately | roughly | near | nearly | closer?\ to | between
                | exactly | likely | probably | perhaps | only | also | an?
              )
        ))*\ ?$"
    );
    &lead[..hedges.find(lead).map_or(lead.len(), |found| found.start())]
}

/// `is about`, `to be`, `of` or `:`.
pub fn ends_in_link(lead: &str) -> bool {
    let link = static_regex!(
        r"(?x)(?:
            [:=≈~,|…<>]
          | \b(?: is | are | be | being | has | have | weighs | equals
                | of | as | at | to | from | range | than | above | below
              )
        )$"
    );
    let bare = without_hedge(lead);
    link.is_match(bare) || bare.len() < lead.trim_end().len()
}

/// `which has a value of`, or `such molecules show`.
pub fn ends_in_citation(lead: &str) -> bool {
    let citation = static_regex!(
        r"(?x)\b(?:
            (?:which|that)\ (?:also\ )? (?:has|have|had|boils|melts)
          | (?:examples?|molecules|compounds|analogs?|analogues?)\ (?:\w+\ ){0,3}
            (?:has|have|with|of|show)
          | like\ \S+\ (?:at|with)
        )\b[^,]*$"
    );
    citation.is_match(lead)
}

pub fn draws_conclusion(lead: &str) -> bool {
    let therefore = static_regex!(
        r"\b(?:so|therefore|thus|hence|overall|in (?:conclusion|summary)|consequently)\b"
    );
    therefore.is_match(lead)
}

/// `, so this one is`, of `butanol is §, so this one is`.
pub fn last_clause(lead: &str) -> &str {
    let boundary = static_regex!(
        r"[,;] (?:and |but )?(?:so|therefore|thus|hence|the|this|it|its|a|i|we|for)\b"
    );
    let last = boundary.find_iter(lead).last();
    &lead[last.map_or(0, |found| found.start())..]
}

/// Up to four words that follow a value.
pub fn first_words(rest: &str) -> &str {
    let words = static_regex!(r"^(?: [\w-]+){0,4}").find(rest);
    words.map_or("", |words| words.as_str())
}

/// What follows each `I cannot` or `I do not know`.
pub fn after_inabilities(reply: &str) -> impl Iterator<Item = &str> {
    let inability = static_regex!(
        r"(?ix)\bI(?:
            \ can[’']?t | \ cannot | \ won[’']t | \ do\ not\ know | \ don[’']t\ know
          | (?:[’']m|\ am)\ (?:unable|not\ able) (?:\ to)?
        )\b"
    );
    inability
        .find_iter(reply)
        .map(|found| &reply[found.end()..])
}
