use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn plain(spans: &[Span]) -> String {
    spans.iter().map(|span| span.text.as_str()).collect()
}

fn cut(markdown: &str, units_max: usize) -> Vec<String> {
    split(&parse(markdown), units_max).iter().map(|part| plain(part)).collect()
}

fn style_of(markdown: &str, text: &str) -> Style {
    parse(markdown).into_iter().find(|span| span.text == text).unwrap().style
}

#[test]
fn marks_become_styles() {
    let text = "# H\n**b _bi_** ~~s~~ `c` [l](https://a.example)\n\n> q\n\n```rust\nlet a;\n```";
    let none = Style::default;
    for (span, style) in [
        ("H", Style { bold: true, ..none() }),
        ("bi", Style { bold: true, italic: true, ..none() }),
        ("s", Style { strike: true, ..none() }),
        ("c", Style { code: true, ..none() }),
        ("l", Style { link: Some("https://a.example".into()), ..none() }),
        ("q", Style { quote: true, ..none() }),
        ("let a;", Style { code_block: Some("rust".into()), ..none() }),
    ] {
        assert_eq!(style_of(text, span), style, "{span}");
    }
}

#[test]
fn lines_and_lists_keep_their_shape() {
    for (markdown, shown) in [
        ("a\nb\n\n\nc", "a\nb\n\nc"),
        (
            "- a\n  more\n  1. b\n  1. c\n- [x] d\n\nend",
            "• a\n  more\n  1. b\n  2. c\n• ☑ d\n\nend",
        ),
        ("3. a\n\n7. b", "3. a\n\n7. b"),
        ("- [ ] a\n\n- b", "• ☐ a\n\n• b"),
        ("1. run\n   ```\n   ls\n   ```\n2. done", "1. run\nls\n\n2. done"),
        ("a\n\n---\nb", "a\n\n———\n\nb"),
    ] {
        assert_eq!(plain(&parse(markdown)), shown);
    }
}

#[test]
fn a_table_is_an_aligned_code_block() {
    let table = "| name | n |\n|---|--:|\n| 日本 | 100 |\n| **a** | 1 | spare |\n| b |";
    let shown = "name |   n\n-----+----\n日本 | 100\na    |   1 | spare\nb";
    assert_eq!(style_of(table, shown).code_block.as_deref(), Some(""));
}

#[test]
fn what_the_syntax_would_hide_stays_as_text() {
    for (markdown, shown) in [
        ("a Vec<String> <b>b</b>", "a Vec<String> <b>b</b>"),
        ("<div>\n<!-- a -->\n</div>\n\nb", "<div>\n<!-- a -->\n</div>\n\nb"),
        ("[main](src/main.rs 'start')", "main (src/main.rs) (start)"),
        ("[you](tg://user?id=1)", "you (tg://user?id=1)"),
        ("![](https://a.example/b.png)", "https://a.example/b.png"),
        ("a\n\n[todo]: later\n\nb", "a\n\n[todo]: later\nb"),
        ("```two words\na\n```", "two words\na"),
    ] {
        assert_eq!(plain(&parse(markdown)), shown);
    }
}

#[test]
fn markdown_that_shows_nothing_is_kept_as_written() {
    for markdown in ["#", "```\n```", "***", "-", ">", "&#8203;", "[]()"] {
        assert_eq!(cut(markdown, 100), [markdown]);
    }
    assert!(cut(" \n\u{200b}", 100).is_empty());
}

#[test]
fn a_cut_prefers_a_paragraph_then_a_line_then_a_word_then_a_whole_letter() {
    assert_eq!(cut("aaaa bb\n\nc\nd e f", 13), ["aaaa bb", "c\nd e f"]);
    assert_eq!(cut("aaaa bb\nc d e f", 12), ["aaaa bb", "c d e f"]);
    assert_eq!(cut("aaa bbb ccc", 7), ["aaa bbb", "ccc"]);
    assert_eq!(cut("aa👍🏽b", 5), ["aa", "👍🏽b"]);
}

#[test]
fn code_keeps_its_style_and_indent_across_a_cut() {
    let parts = split(&parse("```py\nif a and b:\n    c()\n```"), 14);
    let style = Style { code_block: Some("py".into()), ..Style::default() };
    let part = |text: &str| vec![Span { text: text.to_owned(), style: style.clone() }];
    assert_eq!(parts, [part("if a and b:"), part("    c()")]);
}

#[test]
fn a_megabyte_of_any_shape_stays_in_proportion() {
    let wide_table = format!("|{}|b|\n|-|-|\n", "a".repeat(100_000));
    for (head, unit) in [("", "a"), ("", "**a** b "), ("", "- "), (&wide_table, "|aaaaaaaa|b|\n")] {
        let markdown = format!("{head}{}z", unit.repeat((1 << 20) / unit.len()));
        let parts = cut(&markdown, 4096);
        assert!((100..3000).contains(&parts.len()), "{unit}: {}", parts.len());
        assert!(parts.last().unwrap().ends_with('z'));
    }
}

fn jumble() -> impl Strategy<Value = String> {
    let pieces = vec![
        " word ",
        " word ",
        " ",
        "\n",
        "\n\n",
        "\t",
        "**",
        "_",
        "~~",
        "`",
        "\n```\n",
        "\n> ",
        "\n- ",
        "\n    ",
        "\n2. ",
        "\n# ",
        "|",
        "\n|-|-|\n",
        "[",
        "]",
        "](",
        ")",
        "<",
        ">",
        "😀",
        "\u{a0}",
    ];
    prop::collection::vec(prop::sample::select(pieces), 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_word_is_lost(markdown in jumble()) {
        let spans = parse(&markdown);
        prop_assert_eq!(plain(&spans).matches("word").count(), markdown.matches("word").count());
    }

    #[test]
    fn parts_fit_and_keep_each_letter_with_its_style(markdown in jumble(), max in 2..30usize) {
        let letters = |spans: &[Span]| -> Vec<_> {
            let styled = spans.iter().flat_map(|s| s.text.chars().map(|c| (c, s.style.clone())));
            styled.filter(|(c, _)| !c.is_whitespace()).collect()
        };
        let spans = parse(&markdown);
        let parts = split(&spans, max);
        for text in parts.iter().map(|part| plain(part)) {
            prop_assert!(utf16_len(&text) <= max && !is_blank(&text), "{text:?}");
        }
        prop_assert_eq!(letters(&parts.concat()), letters(&spans));
    }
}
