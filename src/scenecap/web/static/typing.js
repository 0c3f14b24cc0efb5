// The two fields: a noun to describe, and a caption to check. What is refused stays in its field.

import defaults from "./defaults.js";
import { byId } from "./elements.js";
import { showError } from "./notices.js";

const { longestNoun, longestText } = defaults;

/** As the server spells it, so that "cup", "Cup" and "a cup" are one. */
const plainNoun = (typed) =>
  typed.toLowerCase().replace(/\s+/g, " ").replace(/^[ .!?;:"'“”]+|[ .!?;:"'“”]+$/g, "").replace(/^(an?|the) /, "");

function onSubmit(field, listener) {
  field.form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (field.value.trim()) listener(field.value.trim());
  });
}

export function startTyping(pointing) {
  onSubmit(byId("noun"), (typed) => {
    const noun = plainNoun(typed);
    if ([...noun].length > longestNoun) {
      showError(`A noun has at most ${longestNoun} characters. A whole sentence can be checked under the captions.`);
    } else if (!/\p{L}/u.test(noun) || /\p{C}/u.test(noun)) {
      showError(`“${typed}” is not a noun. Type the name of a thing, such as “cup”.`);
    } else {
      showError("");
      if (pointing.addNoun(noun)) byId("noun").value = "";
    }
  });

  onSubmit(byId("own-caption"), (text) => {
    if ([...text].length <= longestText) pointing.check(text);
    else showError(`A caption to check has at most ${longestText} characters.`);
  });
}

/** After a failure: the last noun that was `asked` about and is not `kept` goes back in its field. */
export function giveBackNoun(asked, kept) {
  const nouns = (targets) => targets.filter(({ box, text }) => !box && !text).map(({ name }) => name);
  byId("noun").value ||= nouns(asked).findLast((noun) => !nouns(kept).includes(noun)) ?? "";
}
