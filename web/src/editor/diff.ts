// Expresses a new text as small changes to the old one, so that cursors and selections keep their positions in it.

export interface TextChange {
  from: number;
  to: number;
  insert: string;
}

/**
 * Returns one change for each differing run of whitespace, which is all that the formatter alters. From the first other
 * difference, one change replaces everything up to the common suffix. The time is linear in the texts.
 */
export function diffTexts(oldText: string, newText: string): TextChange[] {
  const changes: TextChange[] = [];
  const addChange = (from: number, to: number, insert: string) => {
    if (oldText.slice(from, to) !== insert) changes.push({ from, to, insert });
  };
  let [oldOffset, newOffset] = [0, 0];
  for (;;) {
    const [oldSpace, newSpace] = [readWhitespace(oldText, oldOffset), readWhitespace(newText, newOffset)];
    if (oldSpace !== newSpace) {
      // The indentation is changed separately, so that a cursor inside it stays on its line.
      const [oldBreak, newBreak] = [oldSpace.lastIndexOf("\n"), newSpace.lastIndexOf("\n")];
      if (oldBreak >= 0 && newBreak >= 0) {
        addChange(oldOffset, oldOffset + oldBreak, newSpace.slice(0, newBreak));
        addChange(oldOffset + oldBreak + 1, oldOffset + oldSpace.length, newSpace.slice(newBreak + 1));
      } else {
        addChange(oldOffset, oldOffset + oldSpace.length, newSpace);
      }
    }
    oldOffset += oldSpace.length;
    newOffset += newSpace.length;
    if (oldOffset === oldText.length || oldText[oldOffset] !== newText[newOffset]) break;
    oldOffset++;
    newOffset++;
  }
  let [oldEnd, newEnd] = [oldText.length, newText.length];
  while (oldEnd > oldOffset && newEnd > newOffset && oldText[oldEnd - 1] === newText[newEnd - 1]) {
    oldEnd--;
    newEnd--;
  }
  addChange(oldOffset, oldEnd, newText.slice(newOffset, newEnd));
  return changes;
}

const WHITESPACE = /\s*/y;

function readWhitespace(text: string, offset: number): string {
  WHITESPACE.lastIndex = offset;
  return WHITESPACE.exec(text)?.[0] ?? "";
}
