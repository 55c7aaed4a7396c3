// The layout of a PDF report. pdf.py writes its blocks to report.json. word.py has the same sizes and colours.
#let report = json("report.json")
#let (accent, muted, rule, tint) = (rgb("1f3a5f"), rgb("59636e"), rgb("d5d9de"), rgb("eef2f6"))

#set document(title: report.title)
#set text(font: ("Arial", "Liberation Sans", "Helvetica", "Libertinus Serif"), size: 10.5pt, lang: report.language)
#set par(leading: 0.7em, spacing: 1.15em)
#set page(paper: "a4", margin: report.margin * 1pt, footer: context {
  let (number, total) = (counter(page).get().first(), counter(page).final().first())
  set text(size: 8pt, fill: muted)
  if total > 1 { grid(columns: (1fr, auto), column-gutter: 2em, report.title, [#number / #total]) }
})
#show heading: set text(fill: accent, size: 11pt)
#show heading: set block(above: 18pt, below: 9pt)
#show heading.where(level: 1): set text(size: 21pt)
#show heading.where(level: 1): set par(leading: 0.5em)
#show heading.where(level: 2): set text(size: 13.5pt)

#let spans(parts) = for (words, is-bold, is-italic, is-code) in parts {
  let shown = if is-code { raw(words) } else { words }
  if is-italic { shown = emph(shown) }
  if is-bold { strong(shown) } else { shown }
}

#let caption(exhibit) = if exhibit.marker != "" {
  let label = exhibit.marker + if exhibit.spans.len() > 0 { ". " }
  block(sticky: true, above: 16pt, below: 7pt, text(size: 9.5pt, fill: accent, strong(label) + spans(exhibit.spans)))
}

#let columns-of(exhibit, part) = {
  set text(size: exhibit.type_size * 1pt)
  set par(leading: 0.5em)
  show table.cell: cell => if cell.y == 0 or cell.y in exhibit.bold_rows { strong(cell) } else { cell }
  let sides = part.is_numeric.map(is-number => if is-number { right } else { left })
  block(breakable: not exhibit.stays_whole, below: 16pt, table(
    columns: part.widths.map(width => width * 1pt),
    align: (x, y) => sides.at(x) + if y == 0 { bottom } else { top },
    inset: (x: report.padding * 1em, y: 0.5em),
    fill: (x, y) => if y == 0 { tint },
    stroke: (x, y) => (bottom: if y == 0 { 0.75pt + accent } else { 0.5pt + rule }),
    table.header(..part.rows.first()),
    ..part.rows.slice(1).flatten(),
  ))
}

#let whole-table(exhibit) = {
  if not exhibit.stays_whole {  // It begins on the next page if this one has no room for its first few rows.
    block(breakable: false, height: 130pt, above: 0pt, below: 0pt)
    v(-130pt)
  }
  caption(exhibit)
  for part in exhibit.parts { columns-of(exhibit, part) }
}

#let shown(part, following) = if part.kind == "heading" {
  heading(level: part.level, spans(part.spans))
} else if part.kind == "item" {
  let item = grid(columns: (1.5em, 1fr), part.marker, spans(part.spans))
  block(above: 0.9em, below: if following == "item" { 0.9em } else { 1.15em }, pad(left: 1.5em * part.level, item))
} else if part.kind == "table" {
  whole-table(part)
} else if part.kind == "picture" {
  caption(part)
  let words = part.spans.map(span => span.first()).sum(default: part.marker)
  block(width: 100%, below: 14pt, align(center, image(part.picture, width: part.width * 1pt, alt: words)))
} else if part.kind == "note" {
  block(above: 8pt, below: 16pt, text(size: 9.5pt, fill: muted, spans(part.spans)))
} else {
  par(spans(part.spans))
}

#for section in report.sections {
  set page(flipped: section.is_sideways)
  for (place, part) in section.blocks.enumerate() {
    shown(part, section.blocks.at(place + 1, default: (kind: none)).kind)
  }
}
