// The layout of a PDF report. pdf.py writes its blocks to report.json.
#let report = json("report.json")
#set document(title: report.title)
#set page(paper: "a4", margin: 2.2cm, numbering: "1")
#set text(size: 11pt)
#show heading: set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 1): set text(size: 19pt)

#let spans(parts) = for (words, is-bold, is-italic, is-code) in parts {
  let shown = if is-code { raw(words) } else { words }
  if is-italic { shown = emph(shown) }
  if is-bold { strong(shown) } else { shown }
}

#let rows(part) = {
  set text(size: if part.rows.first().len() < 8 { 10pt } else { 7.5pt })
  table(
    columns: part.rows.first().len(),
    align: part.is_numeric.map(is-number => if is-number { right } else { left }),
    inset: (x: 0.7em, y: 0.45em),
    stroke: (x, y) => (bottom: if y == 0 { 0.8pt } else { 0.3pt + luma(190) }),
    table.header(..part.rows.first().map(strong)),
    ..part.rows.slice(1).flatten(),
  )
}

#for part in report.blocks {
  if part.kind == "heading" {
    heading(level: part.level, spans(part.spans))
  } else if part.kind == "item" {
    block(spacing: 0.7em, pad(left: 1.2em * part.level, grid(columns: (1.5em, 1fr), part.marker, spans(part.spans))))
  } else if part.kind == "table" {
    rows(part)
  } else if part.kind == "picture" {
    align(center, image(part.picture, width: 85%))
  } else {
    block(spans(part.spans))
  }
}
