// Every answer that operators have given, newest first, each of which can be undone.

import { get } from "../api.js";
import { h, showList } from "../dom.js";
import { answerCard, answerKey } from "../parts/answers.js";
import { empty, heading, pagingLinks, region } from "../parts/states.js";

export function answers(parameters, signal) {
  const before = parameters.get("before");
  const [list, paging] = [h(".pairs"), h(".paging")];
  const load = async () => {
    const page = await get("answers", { before });
    if (!page.items.length && !before)
      return empty("review", "No answers yet", "“Same person” and “Not the same” are listed here.");
    pagingLinks(paging, {
      Newest: before && "#/answers",
      Older: page.next && `#/answers?before=${page.next}`,
    });
    return [showList(list, page.items, answerCard, answerKey), paging];
  };
  return [
    heading("Answers", "Undoing one puts everything back as if it had never been given."),
    region(load, signal),
  ];
}
