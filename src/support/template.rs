//! Jinja templates from case files and from models, with limits on the work that they can cause.

use super::static_regex;
use anyhow::{Result, ensure};
use minijinja::Environment;
use minijinja::value::Serde;
use serde::Serialize;
use std::collections::BTreeSet;

const NAME: &str = "template";
const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The most names, values and operators in all of a template's tags.
const MAX_TOKENS: usize = 20_000;
/// minijinja compiles `1 + 1 + …` recursively. This stack holds `MAX_TOKENS` of that.
const COMPILER_STACK_BYTES: usize = 256 << 20;
/// One unit pays for one instruction, or for about 64 bytes.
const FUEL: u64 = 1_000_000;

#[derive(Debug)]
pub struct Template {
    environment: Environment<'static>,
    /// The names that the template reads from its context.
    pub variables: BTreeSet<String>,
    /// The names that it reads from other values, as the `name` of `example.name`.
    pub attributes: BTreeSet<String>,
}

impl Template {
    /// `environment` sets the dialect.
    pub fn compile(mut environment: Environment<'static>, source: String) -> Result<Self> {
        ensure!(
            source.len() <= MAX_SOURCE_BYTES,
            "the template is larger than the limit of 1 MiB"
        );
        let tokens = tokens_in_tags(&source);
        let attributes = attributes_among(&tokens);
        ensure!(
            tokens.len() <= MAX_TOKENS,
            "the template's tags hold more than the limit of {MAX_TOKENS} names, values \
             and operators"
        );
        environment.set_fuel(Some(FUEL));

        let compile = move || {
            environment.add_template_owned(NAME, source)?;
            let mut variables = environment.get_template(NAME)?.undeclared_variables(false);
            for (global, _) in environment.globals() {
                variables.remove(global);
            }
            let variables = variables.into_iter().collect();
            Ok(Self {
                environment,
                variables,
                attributes,
            })
        };
        let thread = std::thread::Builder::new().stack_size(COMPILER_STACK_BYTES);
        thread
            .spawn(compile)?
            .join()
            .expect("the compiler does not panic")
    }

    pub fn render(&self, context: &impl Serialize) -> Result<String> {
        let rendered = self.environment.get_template(NAME)?.render(Serde(context));
        let is_out_of_fuel =
            |error: &minijinja::Error| error.kind() == minijinja::ErrorKind::OutOfFuel;
        ensure!(
            !rendered.as_ref().is_err_and(is_out_of_fuel),
            "the template passes the limit of {FUEL} steps, or about 64 MB of text"
        );
        Ok(rendered?)
    }
}

fn attributes_among(tokens: &[&str]) -> BTreeSet<String> {
    let attribute = |window: &[&str]| match *window {
        ["loop", ".", _] => None,
        [_, ".", name] => Some(name.to_string()),
        [_, "[", name] | ["attribute", "=", name] if name.starts_with(['"', '\'']) => {
            Some(name.trim_matches(['"', '\'']).to_string())
        }
        _ => None,
    };
    tokens.windows(3).filter_map(attribute).collect()
}

/// The tokens inside `{{ }}` and `{% %}`. A quoted string is one token.
fn tokens_in_tags(source: &str) -> Vec<&str> {
    let comment_or_tag_start = static_regex!(r"(?s)\{#.*?(?:#\}|$)|\{[{%]");
    let token = static_regex!(r#"(?s)"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|\w+|\S"#);

    let mut tokens = Vec::new();
    let mut rest = source;
    while let Some(start) = comment_or_tag_start.find(rest) {
        rest = &rest[start.end()..];
        if start.as_str().starts_with("{#") {
            continue;
        }
        let mut open_braces = start.as_str().matches('{').count();
        while open_braces > 0
            && let Some(next) = token.find(rest)
        {
            match next.as_str() {
                "{" => open_braces += 1,
                "}" => open_braces -= 1,
                other => tokens.push(other),
            }
            rest = &rest[next.end()..];
        }
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_inside_tags_is_counted() {
        assert_eq!(
            tokens_in_tags("C(=O)O isn't {# a + b #} {{ a + '}} b c' }} d e").len(),
            3
        );
        assert_eq!(
            tokens_in_tags("{{ {a: {b: 1}} ~ c }} d {% if e %}").len(),
            10
        );
    }

    #[test]
    fn the_deepest_templates_within_the_limit_compile() -> Result<()> {
        let sum = format!("{{{{ 1{} }}}}", "+1".repeat(MAX_TOKENS / 2 - 1));
        let sum = Template::compile(Environment::new(), sum)?;
        assert_eq!(sum.render(&())?, "10000");

        let branches = "{% elif a %}".repeat(MAX_TOKENS / 3 - 4);
        let branches = format!("{{% if a %}}{branches}{{% else %}}last{{% endif %}}");
        let branches = Template::compile(Environment::new(), branches)?;
        assert_eq!(branches.render(&())?, "last");
        Ok(())
    }
}
